"""What C declarations cannot say: array lengths, the names of flags, and what not to look into."""

import re

from .model import Member, Release, Type

STATUSES = {"hipError_t", "hsa_status_t", "cudaError_t", "CUresult", "ncclResult_t"}
STREAMS = {"hipStream_t", "cudaStream_t", "CUstream", "cl_command_queue"}
ADDRESSES = {"CUdeviceptr", "CUdeviceptr_v1", "CUdeviceptr_v2"}
# Declared in full, but the program only passes their address around.
PRIVATE_STRUCTS = {"hsa_queue_t", "hipArray", "hipMipmappedArray", "BrigModuleHeader"}
PADDING = re.compile(r"reserved|^_*pad(ding)?_?\d*$", re.I)
# Pointers to the program's data, or to arrays whose length is not an input.
UNFOLLOWED = re.compile(
    r"args|kernelParams|extra|strings|binaries|svm_pointers|args_mem_loc|optionValues|"
    r"\w*[oO]ptionsValues|optionvalues|pLogBuffer|pfn_\w+|(p?[rR]oot|p?[dD]ependent)?[nN]odes"
)
BINARY = re.compile(r"bytes|internal|reserved|luid|\w*[uU]uid")

# An array, and the names that its length may have beside it.
LENGTHS = {
    r"p?[dD]ependencies|from|to|(dependency|edge)Data": r"numDependencies",
    r"attrs": r"numAttrs",
    r"dsts|srcs|sizes|d?ptrs": r"count",
    r"attrsIdxs": r"numAttrs",
    r"opList": r"numOps",
    r"paramArray|desc|descList|mapInfoList|resources": r"count",
    r"extSemArray|paramsArray": r"numExtSems",
    r"launchParamsList": r"numDevices",
    r"attributes": r"num_?[aA]ttributes",
    r"options|jitOptions": r"num(Jit)?Options",
    r"cuMask": r"cuMaskSize",
    r"device_arr|name|pciBusId": r"len",
    r"dep_signals": r"num_dep_signals",
    r"signals|conds|values": r"signal_count",
    r"agents": r"num_agents?",
    r"consumers": r"num_consumers",
    r"attribute_list": r"attribute_count",
    r"event_wait_list": r"num_events_in_wait_list",
    r"event_list": r"num_events",
    r"(global|local|suggested_local)_work_(size|offset)": r"work_dim",
    r"devices|device_list": r"num_devices|num_entries",
    r"platforms|image_formats": r"num_entries",
    r"mem_objects|mem_list": r"num_(mem_)?objects",
    r"input_programs": r"num_input_programs",
    r"lengths": r"count|num_devices",
    r"devlist|comm": r"ndev",
}
TRIPLES = re.compile(r"(\w+_)?origin|region")

# Function, parameter, the name we give the set, and its constants; hip stands for cuda too.
FLAGS = [
    (r"hipStream(CreateWith\w+|GetFlags)", "stream", r"hipStream(Default|NonBlocking)"),
    (r"hipEventCreateWithFlags", "event", r"hipEvent(Default|Block|Disable|Inter|Release)\w*"),
    (r"hipEventRecordWithFlags", "record", r"hipEventRecord(Default|External)"),
    (r"hipStreamWaitEvent", "wait", r"hipEventWait(Default|External)"),
    (r"hipHostMalloc", "host_malloc", r"hipHostMalloc[A-Z]\w+"),
    (r"hipHost(Alloc|GetFlags)", "host_alloc", r"hipHostAlloc[A-Z]\w+"),
    (r"hipHostRegister", "register", r"hipHostRegister[A-Z]\w+"),
    (r"hipExtMallocWithFlags", "malloc", r"hipDeviceMalloc\w+|hipMallocSignalMemory"),
    (r"hipMallocManaged|hipStreamAttachMemAsync", "attach", r"hipMemAttach\w+"),
    (r"hip[GS]etDeviceFlags", "device", r"hipDevice(Schedule(?!Mask)\w+|MapHost|LmemResizeToMax)"),
    (r"hipMalloc(3D|Mipmapped)?Array", "array", r"hipArray(Default|Layered|Surf|Cube|Text)\w*"),
    (r"hipIpcOpenMemHandle", "ipc", r"hipIpcMemLazy\w+"),
    (r"hipGraphInstantiate(WithFlags)?", "instantiate", r"hipGraphInstantiateFlag\w+"),
    (r"hipGraphDebugDotPrint", "dot", r"hipGraphDebugDotFlags\w+"),
    (r"hipExt(Module)?LaunchKernel", "launch", r"hipExtAnyOrderLaunch"),
    (r"hipOccupancy\w+WithFlags", "occupancy", r"hipOccupancy(Default|DisableCachingOverride)"),
    (r"cuStream(Create\w*|GetFlags)", "stream", r"CU_STREAM_(DEFAULT|NON_BLOCKING)"),
    (r"cuEventCreate", "event", r"CU_EVENT_(DEFAULT|BLOCKING_SYNC|DISABLE_TIMING|INTERPROCESS)"),
    (r"cuCtx(Create|[GS]etFlags)|cuDevicePrimaryCtx\w+", "context", r"CU_CTX_(?!\w*MASK)\w+"),
    (r"cuMemHost(Alloc|GetFlags)", "host_alloc", r"CU_MEMHOSTALLOC_\w+"),
    (r"cuMemHostRegister", "register", r"CU_MEMHOSTREGISTER_\w+"),
    (r"cuMemAllocManaged|cuStreamAttachMemAsync", "attach", r"CU_MEM_ATTACH_\w+"),
    (r"cuGraphInstantiateWithFlags", "instantiate", r"CUDA_GRAPH_INSTANTIATE_FLAG_\w+"),
    (r"hsa_amd_signal_create", "signal", r"HSA_AMD_SIGNAL_(AMD_GPU_ONLY|IPC)"),
    (r"hsa_amd_memory_pool_allocate", "pool", r"HSA_AMD_MEMORY_POOL_\w+_FLAG"),
]
FLAG_PARAMETER = re.compile(r"p?[fF]lags|attributes")
VARIANT_SUFFIX = re.compile(r"(_v\d|_spt|_ptsz|_ptds)+$")


def note_arrays(members: list[Member]) -> None:
    numbers = [member.name for member in members if not member.pointers]
    for member in members:
        if member.base == "char" and member.length and BINARY.fullmatch(member.name):
            member.notes["binary"] = ""
        if not member.pointers or (member.base == "void" and member.pointers == 1):
            continue
        lengths = [length for array, length in LENGTHS.items() if re.fullmatch(array, member.name)]
        counts = [name for name in numbers if any(re.fullmatch(each, name) for each in lengths)]
        if UNFOLLOWED.fullmatch(member.name):
            member.notes["unfollowed"] = ""
        elif counts:
            member.notes["count"] = counts[0]
        elif member.base == "size_t" and TRIPLES.fullmatch(member.name):
            member.notes["count"] = "3"
        elif member.base.startswith("cl_") and member.name == "properties":
            member.notes["pairs"] = ""
        elif member.name in ("from", "to", "pDependencies", "dependencies", "edgeData"):
            member.notes["unfollowed"] = ""


def note_flags(release: Release, name: str, members: list[Member], known: dict[str, int]) -> None:
    prefix = "cuda" if name.startswith("cuda") else "hip"
    for functions, title, constants in FLAGS:
        if not re.fullmatch(functions.replace("hip", prefix), VARIANT_SUFFIX.sub("", name)):
            continue
        pattern = re.compile(constants.replace("hip", prefix))
        values = {key: value for key, value in known.items() if pattern.fullmatch(key)}
        for member in members:
            if values and FLAG_PARAMETER.fullmatch(member.name):
                member.notes["as"] = f"{title}_flags"
                ordered = dict(sorted(values.items(), key=lambda item: item[::-1]))
                release.types[member.notes["as"]] = Type("flags", 8, values=ordered)


def annotate(release: Release, constants: dict[str, int]) -> None:
    for name, function in release.functions.items():
        if function.members and function.members[0].base in STATUSES:
            function.members[0].notes["status"] = ""
        note_arrays(function.members[1:])
        note_flags(release, name, function.members[1:], constants)
    for described in release.types.values():
        note_arrays(described.members)
