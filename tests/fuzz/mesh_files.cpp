#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "check.h"
#include "targets.h"
#include "tools/mesh_files/normals.h"
#include "tools/mesh_files/obj.h"
#include "tools/mesh_files/ply.h"
#include "tools/mesh_files/polygons.h"
#include "tools/mesh_files/stl.h"

namespace anyrast::testing {
namespace {

using namespace mesh_files;

template <std::size_t count>
const char* one_of(Inputs& in, const char* const (&choices)[count]) {
  return choices[in.below(count)];
}

std::string numbers(Inputs& in, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += " " + std::to_string(in.real(9));
  return text;
}

/// With no terminator and no spare room, so that a sanitizer sees a read past the end.
std::vector<char> damaged(Inputs& in, std::string text) {
  static constexpr const char* scraps[] = {"\\",
                                           "\\\r\n",
                                           "\r",
                                           "\n",
                                           "#",
                                           "/",
                                           "-",
                                           "+",
                                           ".",
                                           "e",
                                           "e-400",
                                           "1.#IND",
                                           "nan(",
                                           "inf",
                                           "\xff",
                                           " ",
                                           "99999999999999999999999",
                                           "2147483648"};
  for (int count = in.flag() ? 0 : in.below(4); count > 0; --count) {
    text.insert(in.below(static_cast<int>(text.size()) + 1), one_of(in, scraps));
  }
  if (in.one_in(4)) text.resize(in.below(static_cast<int>(text.size()) + 1));
  return {text.begin(), text.end()};
}

std::string_view view(const std::vector<char>& bytes) { return {bytes.data(), bytes.size()}; }

bool all_within(const std::vector<std::int32_t>& rows, std::int64_t lowest, std::size_t count) {
  return std::all_of(rows.begin(), rows.end(), [&](auto row) { return row >= lowest && row < std::int64_t(count); });
}

std::string obj_text(Inputs& in) {
  const int vertices = 1 + in.below(12);
  std::string text;
  for (int i = 0; i < vertices; ++i) {
    text += "v" + numbers(in, in.one_in(9) ? 6 : 3) + "\nvt" + numbers(in, 2) + "\nvn" + numbers(in, 3) + "\r\n";
  }
  const auto index = [&] { return std::to_string(in.flag() ? 1LL + in.index(vertices) : -1 - in.below(vertices)); };
  for (int faces = in.below(6); faces > 0; --faces) {
    text += in.flag() ? "usemtl a b\nf" : "f";
    for (int corners = in.below(9); corners > 0; --corners) {
      text += " " + index();
      for (int more = in.below(3); more > 0; --more) text += "/" + (in.flag() ? index() : "");
    }
    text += '\n';
  }
  return text;
}

void fuzz_obj(Inputs& in) {
  ObjReader reader;
  for (int blocks = 1 + in.below(2); blocks > 0; --blocks) reader.read(view(damaged(in, obj_text(in))));
  const Obj obj = reader.finish();
  const std::size_t vertices = obj.positions.size() / 3;
  CHECK(all_within(obj.corners, 0, vertices));
  CHECK(obj.colors.empty() || obj.colors.size() == obj.positions.size());
  std::vector<std::span<const std::int32_t>> keys;
  const auto check_rows = [&](const CornerRows& rows, std::size_t count) {
    CHECK(all_within(rows.as_vertices && rows.listed.empty() ? obj.corners : rows.listed, -1, count));
    if (!rows.listed.empty()) keys.emplace_back(rows.listed);
  };
  check_rows(obj.uv_rows, obj.uv.size() / 2);
  check_rows(obj.normal_rows, obj.normals.size() / 3);
  const SplitVertices split = split_vertices(static_cast<std::int64_t>(vertices), obj.corners, keys);
  for (std::size_t corner = 0; corner < obj.corners.size(); ++corner) {
    CHECK(obj.corners[split.first_corners[split.corners[corner]]] == obj.corners[corner]);
  }
  std::vector<std::int32_t> sizes = obj.sizes;
  if (in.one_in(8)) sizes.push_back(in.index(2));
  const std::vector<std::int32_t> faces = fan_polygons(obj.positions, obj.corners, sizes).faces;
  CHECK(all_within(faces, 0, vertices));
  std::vector<float> positions(obj.positions.size());
  std::ranges::generate(positions, [&] { return in.real(9); });
  const std::vector<float> normals =
      shading_normals(positions, faces, in.flag() ? positions : std::vector<float>{}).values;
  CHECK(std::ranges::all_of(normals, [](float value) { return value >= -1.001F && value <= 1.001F; }));
}

void fuzz_ply(Inputs& in) {
  constexpr std::string_view types = "bBhHiIqQfd";
  std::vector<PlyProperty> properties(in.below(5));
  for (PlyProperty& property : properties) property = {types[in.below(10)], in.flag() ? types[in.below(10)] : '\0'};
  PlyReader reader(properties, in.below(5), 1);
  const int kind = in.below(3);
  std::string data;
  for (int i = 1; i <= 300; ++i) {
    data += kind == 0 ? std::string(1, static_cast<char>(in.one_in(9) ? in.bits() : 0))
                      : std::to_string(in.index(4)) + (i % 15 == 0 ? "\n" : " ");
  }
  const std::vector<char> bytes = damaged(in, data);
  const std::size_t used = kind == 0   ? reader.read_binary(view(bytes), in.flag())
                           : kind == 1 ? reader.read_lines(view(bytes))
                                       : reader.read_words(view(bytes));
  CHECK(used <= bytes.size());
}

void fuzz_stl(Inputs& in) {
  std::string text = "solid\n";
  for (int facets = in.below(4); facets > 0; --facets) {
    for (int corner = 0; corner < 3; ++corner) text += " Vertex" + numbers(in, 3) + "\n";
    text += "endloop\n";
  }
  StlReader reader;
  const std::size_t coordinates = reader.read(view(damaged(in, text + "endsolid"))).size();
  CHECK(!reader.is_complete() || coordinates % 9 == 0);
}

}  // namespace

void fuzz_mesh_files(Inputs& in) {
  constexpr void (*formats[])(Inputs&) = {fuzz_obj, fuzz_ply, fuzz_stl};
  formats[in.below(3)](in);
}

}  // namespace anyrast::testing
