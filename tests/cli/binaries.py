"""Builds code objects, and the files that hold them, in the current folder."""

import os
import subprocess

from cli.running import END

HIP = """\
static inline __attribute__((device)) float load(const float *p) {
  float x;
  asm volatile("global_load_dword %0, %1, off" : "=v"(x) : "v"(p));
  return x * 3.0f;
}
static inline __attribute__((device)) float half(const float *p) { return load(p); }
extern "C" __attribute__((global)) void first(float *out) { *out = 1; }
extern "C" __attribute__((global)) void second(const float *in, float *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = half(in + i);
}
"""
CLANG = "clang-22 -x hip --offload-arch=gfx942 --offload-device-only -nogpulib -nogpuinc -O2 -S"


def assembled(name, text, *flags):
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"]
    command = [word for word in command if "mcpu" not in word or "mcpu" not in "".join(flags)]
    subprocess.run([*command, "-o", name, *flags], input=text, text=True, check=True)
    return name


def kernel(name, code, fields=""):
    head = f".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n"
    fields += "\n.amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 8\n"
    descriptor = f".rodata\n.p2align 6\n.amdhsa_kernel {name}\n{fields}.end_amdhsa_kernel\n"
    return f"{head}{code}{END}{descriptor}"


def bundled(name, objects, *flags, **environment):
    targets = ",".join(f"hipv4-amdgcn-amd-amdhsa--{processor}" for processor in objects)
    inputs = [f"-input={path}" for path in (os.devnull, *objects.values())]
    command = ["clang-offload-bundler-22", "-type=o", f"-output={name}", *inputs, *flags]
    command.append(f"-targets=host-x86_64-unknown-linux-gnu,{targets}")
    subprocess.run(command, check=True, env=os.environ | environment)
    return name


def hosted(name, *bundles):
    parts = "".join(f'.p2align 12\n.incbin "{bundle}"\n' for bundle in bundles)
    text = f'.section .hip_fatbin,"a"\n{parts}' if parts else "ret\n"
    command = ["llvm-mc-22", "-triple=x86_64", "-filetype=obj", "-o", name]
    subprocess.run(command, input=text, text=True, check=True)
    return name
