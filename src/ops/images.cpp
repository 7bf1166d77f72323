#include "ops/images.h"

#include "anyrast/limits.h"

namespace anyrast {

Images::Images(const Job& job, const Shape& shape) : shape_(shape) {
  job.check_limit("images", count(), limits::images);
  job.check_limit("pixels in one image", Shape{height(), width()}.elements(), limits::image_elements);
}

Images Images::of_values(const Job& job, const Array& array, const char* name) {
  if (!array) job.refuse(name, " is missing");
  const int rank = array.shape.rank();
  if (rank != 2 && rank != 3) job.refuse(name, " must have shape [H, W] or [N, H, W], not ", array.shape);
  return {job, array.shape};
}

Images Images::of_channels(const Job& job, const Array& array, const char* name) {
  if (!array) job.refuse(name, " is missing");
  const int rank = array.shape.rank();
  if (rank != 3 && rank != 4) job.refuse(name, " must have shape [H, W, C] or [N, H, W, C], not ", array.shape);
  job.check_limit("channels", array.shape[-1], limits::channels);
  Shape leading;
  for (int axis = 0; axis + 1 < rank; ++axis) leading.append(array.shape[axis]);
  return {job, leading};
}

Shape Images::with_channels(std::int64_t channels) const {
  Shape shape = shape_;
  shape.append(channels);
  return shape;
}

}  // namespace anyrast
