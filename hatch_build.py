"""Build hooks that require pygraphviz only where it has a wheel, since compiling it needs Graphviz.

No environment marker distinguishes musl from glibc, but wheel tags do. A build on one of
pygraphviz's platforms requires it and gets its tags. Any other build omits the dependency and
installs anywhere. Given both wheels, an installer selects the compatible one.
"""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import parse_tag, sys_tags

PYGRAPHVIZ = "pygraphviz>=2.0"
PYGRAPHVIZ_TAGS = (
    "cp310-abi3-macosx_11_0_arm64.macosx_11_0_x86_64"
    ".manylinux_2_28_aarch64.manylinux_2_28_x86_64.win_amd64"
)


def requires_pygraphviz() -> bool:
    if os.environ.get("IRDOT_WITHOUT_PYGRAPHVIZ"):
        return False
    return not parse_tag(PYGRAPHVIZ_TAGS).isdisjoint(sys_tags())


def resolve_dependencies(dependencies: list[str]) -> list[str]:
    base_dependencies = [dependency for dependency in dependencies if dependency != PYGRAPHVIZ]
    return [*base_dependencies, PYGRAPHVIZ] if requires_pygraphviz() else base_dependencies


class DependencyHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = resolve_dependencies(self.config["dependencies"])


class WheelTagHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # For an sdist, Hatchling reuses the dependencies from the machine that built it.
        dependencies = self.metadata.core.dependencies
        dependencies[:] = resolve_dependencies(dependencies)
        if requires_pygraphviz():
            build_data["tag"] = PYGRAPHVIZ_TAGS
