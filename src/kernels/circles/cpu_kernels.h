#pragma once

#include "kernels/circles/cpu_draw.h"
#include "kernels/circles/cpu_fit.h"
