"""Reads C and C++ headers through castxml."""

import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from . import notes
from .model import Member, Type

# The interoperability headers need only these names from their graphics libraries.
GRAPHICS = {
    "GL/gl.h": "typedef unsigned GLuint, GLenum;",
    "vdpau/vdpau.h": "typedef unsigned VdpDevice, VdpVideoSurface, VdpOutputSurface;"
    "typedef int VdpGetProcAddress(void);",
}
SPELLINGS = {
    "long unsigned int": "unsigned long",
    "long long unsigned int": "unsigned long long",
    "short unsigned int": "unsigned short",
    "long int": "long",
    "long long int": "long long",
    "short int": "short",
}
WRAPPERS = ("Typedef", "ElaboratedType", "CvQualifiedType")


def castxml(source: str, folders: list[Path], *options: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in {**GRAPHICS, "source.cpp": source}.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_text(text + "\n")
        command = ["castxml", "-std=c++17", "-w", *options, "-o", "out", "source.cpp"]
        command += [f"-I{folder.resolve()}" for folder in (Path(scratch), *folders)]
        subprocess.run(command, cwd=scratch, check=True)
        return Path(scratch, "out").read_text()


def integer_macros(definitions: str) -> dict[str, int]:
    """The macros that are a number, or a number shifted left."""
    number = r"(-?(?:0[xX][0-9a-fA-F]+|\d+))[uUlL]*"
    pattern = re.compile(rf"#define (\w+) \(*(?:\(\w+\))?{number}(?: *<< *(\d+))?\)* *$", re.M)
    return {
        name: int(value, 16 if "x" in value.lower() else 10) << int(shift or 0)
        for name, value, shift in pattern.findall(definitions)
    }


class Headers:
    """The declarations of one translation unit. types fills as members are asked for."""

    def __init__(self, source: str, folders: list[Path]) -> None:
        root = ElementTree.fromstring(castxml(source, folders, "--castxml-output=1"))
        self.nodes = {node.attrib["id"]: node for node in root}
        self.functions = {
            node.attrib["name"]: node
            for node in reversed(root.findall("Function"))  # C functions precede their overloads
            if not node.get("mangled", "").startswith("_Z") and not node.get("inline")
        }
        self.named = {
            node.attrib["name"]: node
            for tag in ("Struct", "Typedef")
            for node in root.findall(tag)
            if node.get("name")
        }
        self.macros = integer_macros(castxml(source, folders, "-E", "-dM"))
        self.constants = self.macros | {
            value.attrib["name"]: int(value.attrib["init"]) for value in root.iter("EnumValue")
        }
        self.types: dict[str, Type] = {}

    def inner(self, node: Element) -> Element:
        return self.nodes[node.attrib["type"]]

    def underlying(self, node: Element) -> Element:
        while node.tag in WRAPPERS:
            node = self.inner(node)
        return node

    def fields(self, record: Element) -> list[Element]:
        members = (self.nodes[key] for key in record.get("members", "").split())
        return [member for member in members if member.tag == "Field"]

    def field_names(self, struct: str) -> list[str]:
        return [node.attrib["name"] for node in self.fields(self.underlying(self.named[struct]))]

    def prototype(self, function: str) -> list[Member]:
        if function not in self.functions:
            return []
        result = self.nodes[self.functions[function].attrib["returns"]]
        arguments = self.functions[function].findall("Argument")
        return [self.member(result, "return")] + [
            self.member(self.inner(node), node.get("name") or f"arg{index}")
            for index, node in enumerate(arguments)
        ]

    def parameter_struct(self, struct: str) -> list[Member]:
        fields = self.fields(self.underlying(self.named[struct]))
        return [self.member(self.inner(node), node.attrib["name"]) for node in fields]

    def member(self, node: Element, name: str, owner: str = "") -> Member:
        member = Member("", name)
        while node.tag in ("PointerType", "ReferenceType", "ArrayType", *WRAPPERS[1:]):
            if node.tag == "ArrayType":
                member.length = (member.length or 1) * (int(node.get("max") or 0) + 1)
            elif node.tag in ("PointerType", "ReferenceType"):
                member.pointers += 1
                member.const = False
            elif node.get("const"):
                member.const = True
            node = self.inner(node)
        spelling = node.get("name") or f"{owner}.{name}"
        member.base = "void" if node.tag == "FunctionType" else SPELLINGS.get(spelling, spelling)
        self.describe(member.base, self.underlying(node))
        return member

    def describe(self, name: str, node: Element) -> None:
        """Adds the type, unless it is void, incomplete or private to the runtime."""
        if name in self.types or name in notes.PRIVATE_STRUCTS:
            return
        size = int(node.get("size", 0)) // 8
        if node.tag == "PointerType" or name in notes.ADDRESSES:
            self.types[name] = Type("stream" if name in notes.STREAMS else "address", size)
        elif node.tag == "Enumeration":
            values = {v.attrib["name"]: int(v.attrib["init"]) for v in node.findall("EnumValue")}
            self.types[name] = Type("enum", size, values=values)
        elif node.tag in ("Struct", "Union") and size:
            self.types[name] = record = Type(node.tag.lower(), size)
            record.members = self.record_members(name, node)
        elif node.tag == "FundamentalType" and size:
            self.types[name] = Type(number_kind(node.attrib["name"]), size)
        elif node.tag == "ArrayType":
            item = self.member(node, "items", name)
            item.notes["at"] = "0"
            self.types[name] = Type("struct", self.types[item.base].size * item.length, [item])

    def record_members(self, name: str, record: Element) -> list[Member]:
        fields = self.fields(record)
        used = [node for node in fields if not notes.PADDING.search(node.attrib["name"])]
        members = []
        for index, node in enumerate(used or fields):
            member = self.member(self.inner(node), node.attrib["name"] or f"_{index}", name)
            offset = int(node.attrib["offset"])
            member.notes["at"] = str(offset // 8)
            if node.get("bits"):
                member.notes |= {"shift": str(offset % 8), "bits": node.attrib["bits"]}
            members.append(member)
        return members


def number_kind(spelling: str) -> str:
    if spelling in ("float", "double"):
        return "float"
    if spelling == "char":
        return "char"
    return "unsigned" if "unsigned" in spelling or spelling == "bool" else "signed"
