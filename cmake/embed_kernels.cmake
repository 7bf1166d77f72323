# Writes the kernel files in FILES, relative to ROOT, to OUTPUT as C++ initialisers.
string(REPLACE "|" ";" FILES "${FILES}")
set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" text)
  # program_text includes each file once, and compilers warn of this in the text that they are given.
  string(REPLACE "#pragma once" "" text "${text}")
  string(APPEND entries "{\"${path}\", R\"kernel(${text})kernel\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "${entries}")
