"""The frontmatter fields that have a meaning somewhere."""

SPEC_FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
AGENT_FIELDS = (
    *("when_to_use", "argument-hint", "arguments", "disable-model-invocation", "user-invocable", "disallowed-tools"),
    *("model", "effort", "context", "agent", "background", "hooks", "paths", "shell", "version", "platforms"),
    *("prerequisites", "homepage", "icon", "color"),
)
REGISTRY_FIELDS = ("slug", "displayName", "summary", "tags", "author", "source")
KNOWN_FIELDS = frozenset(SPEC_FIELDS + AGENT_FIELDS + REGISTRY_FIELDS)

# Their value is text whatever it looks like, so putting it in quotes cannot change what its author meant.
TEXT_FIELDS = frozenset(("name", "description", "when_to_use", "argument-hint", "compatibility", "summary"))
