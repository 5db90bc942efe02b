"""The binary interface that a set of rocprofiler-sdk headers describes, as lines of facts.

abi.txt holds those of AMD's headers, version 1.0.0. To write it again:

    python3 tests/sdk/sdk_abi.py -I ROCM/include >tests/sdk/abi.txt
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

SOURCE = """
#include <rocprofiler-sdk/rocprofiler.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/deprecated/counters.h>
#include <rocprofiler-sdk/experimental/counters.h>
#include <rocprofiler-sdk/experimental/thread_trace.h>
"""
WRAPPERS = ("Typedef", "ElaboratedType", "CvQualifiedType")
# What gputap does not trace.
LEFT_OUT = re.compile("kfd|rocdecode|rocjpeg|_ompt_.*_t$|_table_id_t|_no_args")


class Headers:
    def __init__(self, *options):
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder, "source.cpp"), Path(folder, "out.xml")
            source.write_text(SOURCE)
            command = ["castxml", "--castxml-output=1", "-std=c++17", "-w", "-o", output, source]
            subprocess.run([*command, "-D__HIP_PLATFORM_AMD__", *options], check=True)
            self.nodes = {node.get("id"): node for node in ElementTree.parse(output).getroot()}

    def bare(self, key):
        node = self.nodes[key]
        return self.bare(node.get("type")) if node.tag in WRAPPERS else node

    def bits(self, key):
        node = self.bare(key)
        if node.tag == "ArrayType":
            return (int(node.get("max")) + 1) * self.bits(node.get("type"))
        return int(node.get("size"))

    def fields(self, record, start=0):
        """Each field's name, type and offset, through members without a name."""
        for field in map(self.nodes.get, record.get("members", "").split()):
            if field.tag == "Field":
                offset = start + int(field.get("offset"))
                if field.get("name"):
                    yield field, offset
                else:
                    yield from self.fields(self.bare(field.get("type")), offset)

    def layout(self, record):
        """NAME@OFFSET:WIDTH, in bits."""
        return sorted(
            f"{field.get('name')}@{offset}:{field.get('bits') or self.bits(field.get('type'))}"
            for field, offset in self.fields(record)
            if field.get("name") != "no_args"
        )

    def signature(self, function):
        keys = [function.get("returns"), *(each.get("type") for each in function.iter("Argument"))]
        return ["*" if self.bare(key).tag == "PointerType" else str(self.bits(key)) for key in keys]

    def facts(self):
        for node in self.nodes.values():
            name = node.get("name", "")
            if not name.startswith("rocprofiler_") or LEFT_OUT.search(name):
                continue
            if node.tag == "Enumeration":
                yield from self.values(name, node)
            elif node.tag == "Function" and not node.get("inline"):
                yield name, self.signature(node)
            elif node.tag == "Typedef" and self.bare(node.get("id")).tag == "PointerType":
                yield name, self.signature(self.bare(self.bare(node.get("id")).get("type")))
            elif node.tag == "Union" and name.endswith(("_args_t", "_retval_t")):
                yield name, [node.get("size")]
                for field, _ in self.fields(node):
                    if name.endswith("_args_t") and self.layout(self.bare(field.get("type"))):
                        yield f"args.{field.get('name')}", self.layout(self.bare(field.get("type")))
            elif node.tag in ("Struct", "Union"):
                yield name, [node.get("size"), *self.layout(node)]

    @staticmethod
    def values(name, enumeration):
        """An API's operations get a line each, as AMD's count depends on the runtime's headers."""
        values = [(each.get("name"), each.get("init")) for each in enumeration]
        if name.endswith("_api_id_t"):
            yield from ((key, [value]) for key, value in values if not key.endswith("_LAST"))
        else:
            yield name, [f"{key.removeprefix('ROCPROFILER_')}={value}" for key, value in values]


def facts(*options):
    return {name: " ".join(words) for name, words in Headers(*options).facts()}


if __name__ == "__main__":
    print(*(f"{name} {words}" for name, words in sorted(facts(*sys.argv[1:]).items())), sep="\n")
