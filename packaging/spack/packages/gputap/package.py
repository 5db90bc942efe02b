from pathlib import Path

from spack.package import CMakePackage, depends_on, license, variant, version


class Gputap(CMakePackage):  # type: ignore[misc]
    """Tracer and profiler for HIP, CUDA and OpenCL programs."""

    # The checkout that this recipe lies in.
    git = Path(__file__).resolve().parents[4].as_uri()

    license("MIT")
    version("main", branch="main")

    variant("otf2", default=True, description="Export OTF2")

    depends_on("c", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("llvm libcxx=runtime", type="build")  # for libc++abi.a
    depends_on("elfutils")
    depends_on("json-c")
    depends_on("libyaml")
    depends_on("sqlite")
    depends_on("xxhash")
    depends_on("zstd")
    depends_on("otf2", when="+otf2")

    def cmake_args(self) -> list[str]:
        demangler = next(Path(self.spec["llvm"].prefix).rglob("libc++abi.a"))
        return [f"-DGT_DEMANGLER_ARCHIVE={demangler}"]
