#define GRAMMAR amdgpu_asm
#include "../binding.h"
