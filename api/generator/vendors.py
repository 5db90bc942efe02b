"""For each table, how to read one release from a folder that holds include/ and perhaps lib/."""

import re
import subprocess
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from . import notes
from .headers import Headers
from .model import Function, Release, Type

UNVERSIONED = "GPUTAP_UNVERSIONED"


def includes(folder: Path, *names: str) -> str:
    return "".join(f"#include <{name}>\n" for name in names if (folder / name).exists())


def finished(release: Release, headers: Headers) -> Release:
    release.types = headers.types
    notes.annotate(release, headers.constants)
    return release


def hip_symbols(prefix: Path) -> dict[str, str]:
    """The functions that the release's library exports, with their versions."""
    library = next(chain(*(prefix.glob(f"{at}/libamdhip64.so") for at in ("lib", "lib/*"))), None)
    if not library:
        return {}
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return dict(re.findall(r" T (\w+)@@(\S+)", listing))


def hip(prefix: Path) -> Release:
    folder = prefix / "include"
    trace = "hip/amd_detail/hip_api_trace.hpp"
    source = "#define __HIP_PLATFORM_AMD__\n#include <GL/gl.h>\n" + includes(
        folder, "hip/hip_runtime_api.h", "hip/hip_deprecated.h",
        "hip/amd_detail/amd_hip_gl_interop.h", trace,
    )  # fmt: skip
    if (folder / trace).exists():
        # Only the table's typedefs declare every function, and castxml drops their parameter names.
        typedefs = r"typedef ([^;(]+)\(\*\s*t_(\w+)\)\s*(\([^;]*\));"
        for result, name, parameters in re.findall(typedefs, (folder / trace).read_text()):
            source += f'extern "C" {result} table_{name}{parameters};\n'
    headers = Headers(source, [folder])
    release = Release(headers.macros["HIP_VERSION_MAJOR"])
    for api, table in (("HIP", "HipDispatchTable"), ("HIP_COMPILER", "HipCompilerDispatchTable")):
        entries = headers.field_names(table)[1:] if table in headers.named else []
        for position, entry in enumerate(entries):
            name = entry.removesuffix("_fn")
            release.functions[name] = Function(api, headers.prototype(f"table_{name}"), position)
    for symbol, version in hip_symbols(prefix).items():
        if mangled := re.match(r"_Z\d+(hip[A-Z]\w+?(Kernel|Object))P", symbol):
            release.aliases[symbol] = (mangled[1], version)
        elif symbol in release.functions:
            release.functions[symbol].version = version
        elif symbol in headers.functions and re.match(r"hip[A-Z]", symbol):
            release.functions[symbol] = Function("HIP", headers.prototype(symbol), -1, version)
    return finished(release, headers)


def hsa(prefix: Path) -> Release:
    folder = prefix / "include" / "hsa"
    headers = Headers("#define AMD_INTERNAL_BUILD\n#include <hsa_api_trace.h>", [folder])
    release = Release(1)
    tables = {
        "HSA_CORE": "CoreApiTable",
        "HSA_AMD": "AmdExtTable",
        "HSA_IMAGE": "ImageExtTable",
        "HSA_FINALIZER": "FinalizerExtTable",
    }
    for api, table in tables.items():
        for position, entry in enumerate(headers.field_names(table)[1:]):
            name = entry.removesuffix("_fn")
            release.functions[name] = Function(api, headers.prototype(name), position)
    return finished(release, headers)


def cuda_functions(headers: Headers, api: str, prefix: str, status: str) -> dict[str, Function]:
    """One function for each of CUPTI's callback ids; of several with one name, the newest."""
    functions = {}
    for constant, callback in headers.constants.items():
        versioned = constant.removeprefix(prefix)
        name = re.sub(r"_v\d{4,5}$", "", versioned)
        if versioned == constant or not re.match(r"_*cu(da)?[A-Z]", name):
            continue
        if re.search(r"D3D|WGL", name):
            continue
        plain = re.sub(r"_pt(sz|ds)$", "", name)
        members = headers.prototype(plain)
        if f"{versioned}_params" in headers.named:
            parameters = headers.parameter_struct(f"{versioned}_params")
            result = members[:1] or [headers.member(headers.named[status], "return")]
            members = result + [member for member in parameters if member.name != "dummy"]
        functions[name] = Function(api, members, callback)
    return functions


def cuda_runtime(prefix: Path) -> Release:
    folder = prefix / "include"
    source = includes(
        folder, "cuda_runtime_api.h", "cupti_runtime_cbid.h", "generated_cuda_runtime_api_meta.h",
        "generated_cuda_gl_interop_meta.h", "generated_cuda_vdpau_interop_meta.h",
    )  # fmt: skip
    source += 'extern "C" cudaError_t cudaProfilerStart(), cudaProfilerStop();\n'
    headers = Headers(source, [folder])
    release = Release(headers.macros["CUDART_VERSION"] // 1000)
    functions = cuda_functions(headers, "CUDA_RUNTIME", "CUPTI_RUNTIME_TRACE_CBID_", "cudaError_t")
    release.functions = functions
    for name, function in functions.items():
        # What nvcc 13 calls for <<<>>> is the launch that the user wrote.
        if name.startswith("__cudaLaunchKernel"):
            release.aliases[name] = (name[2:], f"libcudart.so.{release.major}")
            function.members = functions[name[2:]].members
        elif not name.startswith("__"):
            function.version = "libcudart.so"
    return finished(release, headers)


def cuda_driver(prefix: Path) -> Release:
    folder = prefix / "include"
    source = "#define __CUDA_API_VERSION_INTERNAL\n" + includes(
        folder, "cuda.h", "cupti_driver_cbid.h", "generated_cuda_meta.h",
        "generated_cudaGL_meta.h", "generated_cudaVDPAU_meta.h",
    )  # fmt: skip
    source += 'extern "C" CUresult cuProfilerStart(), cuProfilerStop();\n'
    headers = Headers(source, [folder])
    functions = cuda_functions(headers, "CUDA_DRIVER", "CUPTI_DRIVER_TRACE_CBID_", "CUresult")
    return finished(Release(headers.macros["CUDA_VERSION"] // 1000, functions), headers)


def name_opencl_constants(headers: Headers, text: str) -> None:
    """cl.h has no enumerations, but a comment names the types of each group of macros."""
    for title, body in re.findall(
        r"^/\* (cl_.*?|Error Codes) \*/$(.*?)(?=^/\* [cE]|\Z)", text, re.M | re.S
    ):
        names = re.findall(r"#define (CL_\w+)", body)
        values = {name: headers.macros[name] for name in names if name in headers.macros}
        if title == "Error Codes":
            headers.types["cl_status"] = Type("enum", 4, values=values)
        for name in re.findall(r"cl_\w+", title):
            if name in headers.types and values:
                headers.types[name].kind = "flags" if "bitfield" in title else "enum"
                headers.types[name].values |= values


def opencl(prefix: Path) -> Release:
    folder = prefix / "include"
    source = "#include <CL/cl_icd.h>\n"
    headers = Headers(source, [folder])
    release = Release(3)
    for position, name in enumerate(headers.field_names("cl_icd_dispatch")):
        if not name:
            continue  # a union in newer headers, which an older one gives as a plain entry
        members = headers.prototype(name)
        for member in members:
            if (member.base, member.name) in (("cl_int", "return"), ("cl_int", "errcode_ret")):
                member.notes |= {"status": "", "as": "cl_status"}
        release.functions[name] = Function("OPENCL", members, position)
    name_opencl_constants(headers, (folder / "CL/cl.h").read_text())
    return finished(release, headers)


def nccl(prefix: Path) -> Release:
    folder = prefix / "include"
    source = "#define __HIP_PLATFORM_AMD__\n" + includes(folder, "nccl.h", "rccl/rccl.h")
    headers = Headers(source, [folder])
    release = Release(2)
    for name in headers.functions:
        if re.match(r"nccl[A-Z]", name):
            release.functions[name] = Function("NCCL", headers.prototype(name), -1, UNVERSIONED)
    return finished(release, headers)


READERS: dict[str, Callable[[Path], Release]] = {
    "hip": hip,
    "hsa": hsa,
    "cuda_runtime": cuda_runtime,
    "cuda_driver": cuda_driver,
    "opencl": opencl,
    "nccl": nccl,
}
