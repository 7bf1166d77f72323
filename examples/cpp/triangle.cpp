// Draws a triangle with a red, a green and a blue corner into triangle.ppm.
#include <anyrast/anyrast.h>

#include <cmath>
#include <fstream>
#include <iostream>
#include <span>
#include <stdexcept>

int main() try {
  using anyrast::Array;
  constexpr int side = 256;
  const float positions[] = {-0.8F, -0.8F, 0, 1, 0.8F, -0.8F, 0, 1, 0, 0.8F, 0, 1};
  const float colors[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  const int corners[] = {0, 1, 2};
  const Array pos = Array::view(positions, {3, 4}), tri = Array::view(corners, {1, 3});

  const anyrast::Fragments fragments = anyrast::rasterize(pos, tri, {.height = side, .width = side});
  const Array sharp = anyrast::interpolate(Array::view(colors, {3, 3}), tri, fragments).value;
  const Array smooth = anyrast::antialias(sharp, pos, tri, fragments).color;

  std::ofstream file("triangle.ppm", std::ios::binary);
  file << "P6 " << side << ' ' << side << " 255\n";
  double covered = 0;
  for (const float value : std::span(smooth.as<float>(), smooth.shape.elements())) {
    file.put(static_cast<char>(std::lround(255 * value)));
    covered += value;
  }
  file.close();
  if (!file) throw std::runtime_error("cannot write triangle.ppm");
  std::cout << "Wrote triangle.ppm, " << std::lround(100 * covered / (side * side)) << "% covered, on "
            << anyrast::describe() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
