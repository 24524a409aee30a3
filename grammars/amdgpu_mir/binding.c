#define GRAMMAR amdgpu_mir
#include "../binding.h"
