#include "anyrast/array.h"
#include "core/host_memory.h"
#include "ops/recent_meshes.h"

namespace anyrast {

void release_cached_memory() {
  forget_meshes();
  free_idle_host_memory();
}

}  // namespace anyrast
