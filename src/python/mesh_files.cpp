#include <nanobind/stl/string_view.h>

#include <limits>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/message.h"
#include "python/numpy_arrays.h"
#include "tools/mesh_files/glossiness.h"
#include "tools/mesh_files/normals.h"
#include "tools/mesh_files/obj.h"
#include "tools/mesh_files/ply.h"
#include "tools/mesh_files/polygons.h"
#include "tools/mesh_files/rows.h"
#include "tools/mesh_files/stl.h"
#include "tools/mesh_files/twins.h"

namespace anyrast::python {
namespace {

using namespace mesh_files;

template <class T>
using Dense = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> values_of(const Dense<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
nb::object as_rows(std::vector<T>& values, std::size_t width) {
  const std::size_t rows = values.size() / width;
  return to_numpy(std::move(values), {rows, width});
}

/// Calls a reader's `method` on a file's bytes, without the GIL.
template <class Reader, class Method, class... More>
auto read(Reader& reader, Method method, const Dense<std::uint8_t>& bytes, More... more) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return without_gil([&] { return (reader.*method)(text, more...); });
}

/// The members of `Obj`. Rows of UVs and normals are None if no corner has one, and may be `corners` itself.
nb::dict finish_obj(ObjReader& reader) {
  Obj obj = reader.finish();
  const nb::object corners = to_numpy(std::move(obj.corners));
  const auto rows = [&](CornerRows& given) {
    return !given.listed.empty() ? to_numpy(std::move(given.listed)) : given.as_vertices ? corners : nb::none();
  };
  nb::list names;
  for (const std::string& name : obj.material_names) names.append(nb::bytes(name.data(), name.size()));
  nb::dict members;
  members["positions"] = as_rows(obj.positions, 3);
  members["uv"] = as_rows(obj.uv, 2);
  members["normals"] = as_rows(obj.normals, 3);
  members["colors"] = as_rows(obj.colors, 3);
  members["corners"] = corners;
  members["sizes"] = to_numpy(std::move(obj.sizes));
  members["uv_rows"] = rows(obj.uv_rows);
  members["normal_rows"] = rows(obj.normal_rows);
  members["material_names"] = names;
  members["material_starts"] = to_numpy(std::move(obj.material_starts));
  return members;
}

/// Each of `types` is one code, or for a list its own and then its size's.
void start_ply(PlyReader* reader, const nb::list& types, std::int64_t rows, std::int64_t first_line) {
  std::vector<PlyProperty> properties;
  for (const nb::handle type : types) {
    const auto codes = nb::cast<std::string_view>(type);
    properties.push_back({codes.at(0), codes.size() > 1 ? codes[1] : '\0'});
  }
  new (reader) PlyReader(std::move(properties), rows, first_line);
}

/// The scalars, and the sizes and values of each list.
nb::tuple finish_ply(PlyReader& reader) {
  nb::list lists;
  for (PlyList& list : reader.lists) {
    const nb::object values = list.reals.empty() ? to_numpy(std::move(list.integers)) : to_numpy(std::move(list.reals));
    lists.append(nb::make_tuple(to_numpy(std::move(list.sizes)), values));
  }
  return nb::make_tuple(to_numpy(std::move(reader.scalars)), lists);
}

nb::tuple fan(const Dense<double>& positions, const Dense<std::int32_t>& corners, const Dense<std::int32_t>& sizes) {
  Fans fans = without_gil([&] { return fan_polygons(values_of(positions), values_of(corners), values_of(sizes)); });
  return nb::make_tuple(as_rows(fans.faces, 3), to_numpy(std::move(fans.folded)), as_rows(fans.outlines, 2));
}

nb::tuple split(std::size_t vertex_count, const Dense<std::int32_t>& corners, const nb::list& keys) {
  std::vector<Dense<std::int32_t>> held;
  std::vector<std::span<const std::int32_t>> values;
  for (const nb::handle key : keys) values.push_back(values_of(held.emplace_back(nb::cast<Dense<std::int32_t>>(key))));
  SplitVertices result = without_gil([&] { return split_vertices(vertex_count, values_of(corners), values); });
  return nb::make_tuple(to_numpy(std::move(result.first_corners)), to_numpy(std::move(result.corners)));
}

nb::tuple normals(const Dense<float>& positions, const Dense<std::int32_t>& corners, const Dense<float>& given) {
  ShadingNormals result =
      without_gil([&] { return shading_normals(values_of(positions), values_of(corners), values_of(given)); });
  return nb::make_tuple(as_rows(result.values, 3), result.per_corner);
}

template <class Real>
nb::object twins(const Dense<Real>& positions, const Dense<std::int32_t>& corners, const Dense<std::int32_t>& sizes,
                 const Dense<std::int32_t>& labels) {
  return to_numpy(without_gil(
      [&] { return find_twins(values_of(positions), values_of(corners), values_of(sizes), values_of(labels)); }));
}

using Texels = nb::ndarray<std::uint8_t, nb::c_contig, nb::device::cpu>;

void metal(const Texels& diffuse, const Texels& specular, const Dense<float>& factors, const Dense<float>& to_linear,
           const Dense<std::uint8_t>& to_srgb) {
  without_gil([&] {
    metal_from_glossiness({diffuse.data(), diffuse.size()}, {specular.data(), specular.size()}, values_of(factors),
                          {values_of(to_linear), values_of(to_srgb)});
  });
}

void pack(const nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::device::cpu>& source,
          const nb::ndarray<std::uint8_t, nb::c_contig, nb::device::cpu>& target) {
  if (source.stride(1) != 1 || source.size() != target.size()) refuse("pack_rows", "the rows do not fit the target");
  pack_rows(source.data(), source.stride(0), source.shape(1), {target.data(), target.size()});
}

/// Rows of RGB or RGBA levels as RGBA. `table` has a value for each level, and does not apply to alpha.
template <class Level>
void look_up_colors(const nb::ndarray<const Level, nb::ndim<2>, nb::device::cpu>& levels, const Dense<float>& table,
                    const nb::ndarray<float, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>& colors) {
  constexpr Level white = std::numeric_limits<Level>::max();
  if (levels.shape(0) != colors.shape(0) || levels.shape(1) < 3 || table.size() <= white) {
    refuse("look_up_colors", "the shapes do not fit");
  }
  const auto from = levels.view();
  const auto to = colors.view();
  const float* const values = table.data();
  for (std::size_t row = 0; row < from.shape(0); ++row) {
    for (int channel = 0; channel < 3; ++channel) to(row, channel) = values[from(row, channel)];
    to(row, 3) = from.shape(1) > 3 ? static_cast<float>(from(row, 3)) / white : 1.0F;
  }
}

void bind_mesh_files(nb::module_& module) {
  using Bytes = const Dense<std::uint8_t>&;
  nb::class_<ObjReader>(module, "ObjReader")
      .def(nb::init())
      .def("read", [](ObjReader& reader, Bytes text) { read(reader, &ObjReader::read, text); })
      .def("finish", finish_obj);
  nb::class_<StlReader>(module, "StlReader")
      .def(nb::init())
      .def("read", [](StlReader& reader, Bytes text) { return to_numpy(read(reader, &StlReader::read, text)); })
      .def("is_complete", &StlReader::is_complete);
  nb::class_<PlyReader>(module, "PlyReader")
      .def("__init__", start_ply)
      .def("read_lines", [](PlyReader& reader, Bytes text) { return read(reader, &PlyReader::read_lines, text); })
      .def("read_words", [](PlyReader& reader, Bytes text) { return read(reader, &PlyReader::read_words, text); })
      .def("read_binary", [](PlyReader& reader, Bytes bytes,
                             bool big_endian) { return read(reader, &PlyReader::read_binary, bytes, big_endian); })
      .def("finish", finish_ply)
      .def_ro("rows_left", &PlyReader::rows_left)
      .def_ro("line", &PlyReader::line)
      .def_ro("first_long_line", &PlyReader::first_long_line);
  module.def("pack_rows", pack, nb::arg().noconvert(), nb::arg().noconvert());
  module.def("look_up_colors", look_up_colors<std::uint8_t>, nb::arg().noconvert(), nb::arg(), nb::arg().noconvert());
  module.def("look_up_colors", look_up_colors<std::uint16_t>, nb::arg().noconvert(), nb::arg(), nb::arg().noconvert());
  module.def("fan_polygons", fan);
  module.def("split_vertices", split);
  module.def("shading_normals", normals);
  module.def("find_twins", twins<float>, nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg());
  module.def("find_twins", twins<double>);
  module.def("metal_from_glossiness", metal, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg(),
             nb::arg());
}

const Binding binding(bind_mesh_files);

}  // namespace
}  // namespace anyrast::python
