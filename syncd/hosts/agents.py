"""Every agent that syncd knows, as data. Only what is listed is saved unasked. See docs/agent-list.md."""

from __future__ import annotations

from syncd.hosts.facts import Agent, Known, Preset, Reads, Siblings, SizeLimit, Variable
from syncd.model import Kind

RUN, READ, CLAIMED = Known.RUN, Known.READ, Known.CLAIMED
LIBRARY = "agents/skills"


def _skills(path: str = "skills", *leave_out: str, label: str = "", known: Known | None = None) -> Preset:
    return Preset(path, Kind.SKILLS, leave_out, label=label, known=known)


def _memory(*paths: str, imports: bool = False, known: Known | None = None) -> tuple[Preset, ...]:
    return tuple(Preset(path, Kind.MEMORY, imports=imports, known=known) for path in paths)


def _files(*paths: str, known: Known | None = None) -> tuple[Preset, ...]:
    return tuple(Preset(path, Kind.FILES, known=known) for path in paths)


def _claimed(
    name: str,
    home: str,
    *instructions: str | Preset,
    project: str | None = None,
    reads: str = "",
    assumed: bool = False,
    variable: Variable | None = None,
    on_windows: str = "",
    has_skills: bool = True,
) -> Agent:
    """One that is known only from installers. It has `skills/` in its home, and in a project's folder of that name.

    `project` lists other such folders, and `reads` other entries' roots, each with spaces between. `on_windows` is its
    home under %APPDATA%. `assumed` says that `npx skills` takes it to read the library.
    """
    presets = [Preset(each, Kind.MEMORY) if isinstance(each, str) else each for each in instructions]
    return Agent(
        name,
        CLAIMED,
        home,
        (_skills(), *presets) if home and has_skills else tuple(presets),
        tuple(_skills(f"{folder}/skills") for folder in (home if project is None else project).split()),
        (*map(Reads, reads.split()), *([Reads(LIBRARY, is_assumed=True)] if assumed else [])),
        tuple(filter(None, (Variable("APPDATA", on_windows, is_usual=True) if on_windows else None, variable))),
        instructions=next((each.name for each in presets if each.is_file), ""),
    )


def _xdg(folder: str) -> Variable:
    return Variable("XDG_CONFIG_HOME", folder)


CLAUDE_INDEX = tuple(SizeLimit(glob, "reads only {}", 25_000, lines=200) for glob in ("MEMORY.md", "*/MEMORY.md"))
_HERMES_FULL = "refuses to add to it above {}"
_HERMES_CAPS = (SizeLimit("MEMORY.md", _HERMES_FULL, 2200), SizeLimit("USER.md", _HERMES_FULL, 1375))
_HERMES_STATE = (".hub", ".usage.json*", ".curator_*", ".restore-backups", ".bundled_manifest")
_XCODE = "Library/Developer/Xcode/CodingAssistant"

_STUDIED = (
    Agent(
        "claude",
        RUN,
        ".claude",
        (
            _skills("skills", "synced", ".trash"),
            *_memory("CLAUDE.md", "rules", "AGENTS.md", imports=True),
            *_files("agents", "commands", "output-styles", "workflows"),
            Preset("agent-memory", Kind.MEMORY, limits=CLAUDE_INDEX),
        ),
        project=(
            _skills(".claude/skills"),
            *_memory("CLAUDE.local.md", ".claude/rules", imports=True),
            *_files(".claude/agents", ".claude/commands"),
            Preset(".claude/agent-memory", Kind.MEMORY, limits=CLAUDE_INDEX),
            Preset(".claude/agent-memory-local", Kind.MEMORY, limits=CLAUDE_INDEX),
        ),
        variables=(Variable("CLAUDE_CONFIG_DIR"),),
        private=(
            *("~/.claude.json", "~/.claude.json.backup", ".claude.json*", "keybindings.json", "backups", "projects"),
            *("file-history", "paste-cache", "session-env", "shell-snapshots", "debug", "ide", "channels", "remote"),
            *("policy-limits.json", "daemon.json", "dump-prompts", "child-logs", "traces", "feedback*"),
        ),
        own=(
            *("plugins", "cowork_plugins", "todos", "tasks", "teams", "jobs", "uploads", "usage-data", "statsig"),
            *("downloads", "local", "chrome", "state", "daemon", "rm-guard", "startup-perf", ".last-*"),
            "security_warnings_state_*",
        ),
        shelf="projects",
        instructions="CLAUDE.md",
    ),
    Agent(
        "codex",
        RUN,
        ".codex",
        (
            _skills("skills", ".system"),
            *_memory("AGENTS.md", "AGENTS.override.md"),
            Preset("memories", Kind.MEMORY, ("raw_memories.md", "rollout_summaries", "phase2_workspace_diff.md")),
            *_files("agents"),
        ),
        project=(_skills(".codex/skills"), _skills(".agents/skills"), *_memory("AGENTS.override.md")),
        reads=(Reads(LIBRARY),),
        variables=(Variable("CODEX_HOME"),),
        private=("archived_sessions", "shell_snapshots", "*.sqlite*", "sqlite", ".sandbox-secrets", "*.toml"),
        own=(
            *("plugins", "vendor_imports", "worktrees", "*-locks", "app-server-*", "memories_extensions"),
            *(".sandbox*", ".*_migration", ".codex-global-state.json*"),
        ),
        instructions="AGENTS.md",
        nests=True,
    ),
    Agent(
        "agents",
        RUN,
        ".agents",
        (
            _skills(),
            *_memory("AGENTS.md", known=CLAIMED),
            *_files(".skill-lock.json"),
            Preset("$XDG_STATE_HOME/skills/.skill-lock.json", Kind.FILES, label="state/.skill-lock.json", known=READ),
            _skills("$XDG_CONFIG_HOME/agents/skills", label="config-skills", known=CLAIMED),
        ),
        project=(_skills(".agents/skills"), *_files("skills-lock.json")),
        own=(),
        instructions="AGENTS.md",
    ),
    Agent(
        "gemini",
        RUN,
        ".gemini",
        (
            _skills(),
            *_memory("GEMINI.md", imports=True),
            *_files("commands", "agents"),
            Preset("extensions", Kind.FILES, ("*/.env", "extension-enablement.json")),
        ),
        project=(_skills(".gemini/skills"), _skills(".agents/skills")),
        reads=(Reads(LIBRARY),),
        variables=(Variable("GEMINI_CLI_HOME", ".gemini"),),
        private=("tmp", "trustedFolders.json", "projects.json*", "keybindings.json", "*browser-profile"),
        own=("state.json", "user_id", "*acknowledg*", "*_integrity.json", "bin", "whisper_models"),
        shelf="tmp",
        instructions="GEMINI.md",
    ),
    Agent(
        "cursor",
        CLAIMED,
        ".cursor",
        (_skills(), *_files("agents", "commands")),
        project=(_skills(".agents/skills"),),
        reads=(Reads(LIBRARY), Reads("claude/skills"), Reads("codex/skills")),
        private=("projects", "argv.json"),
        own=("extensions", "plugins", "skills-cursor", "worktrees", "ai-tracking", "ide_state.json"),
    ),
    Agent(
        "copilot",
        READ,
        ".copilot",
        (_skills(), *_memory("copilot-instructions.md", "instructions"), *_files("agents")),
        project=(_skills(".agents/skills"), _skills(".github/skills", known=CLAIMED)),
        reads=(Reads(LIBRARY, CLAIMED),),
        variables=(Variable("COPILOT_HOME"),),
        private=("*session-state", "mcp-oauth-config", "ide"),
        own=("pkg", "installed-plugins"),
        instructions="copilot-instructions.md",
    ),
    Agent(
        "opencode",
        RUN,
        ".config/opencode",
        (
            *(_skills(), _skills("skill"), _skills("~/.opencode/skills", label="home-skills")),
            *_memory("AGENTS.md"),
            *_files("agent", "agents"),
            *_files("command", "commands", known=READ),
        ),
        project=(_skills(".opencode/skills"), _skills(".agents/skills"), _skills(".claude/skills")),
        reads=(Reads(LIBRARY), Reads("claude/skills")),
        variables=(_xdg("opencode"), Variable("OPENCODE_CONFIG_DIR", adds=True)),
        private=("opencode.json*", "tui.json*", "config", "$XDG_DATA_HOME/opencode"),
        own=("package.json", "package-lock.json", "bun.lock*"),
        instructions="AGENTS.md",
        falls_back_to="claude",
        nests=True,
    ),
    Agent(
        "hermes",
        READ,
        ".hermes",
        (
            Preset("skills", Kind.SKILLS, _HERMES_STATE, bundled=True),
            Preset(
                "memories",
                Kind.MEMORY,
                ("*.lock", "*.bak.*", ".mem_*.tmp"),
                locked=("MEMORY.md", "USER.md"),
                limits=_HERMES_CAPS,
            ),
            *_memory("SOUL.md"),
        ),
        project=(_skills(".hermes/skills", known=CLAIMED),),
        variables=(Variable("HERMES_HOME"), Variable("LOCALAPPDATA", "hermes", is_usual=True)),
        private=(
            *("*state.db*", "response_store.db*", ".hermes_history", "state-snapshots", "backups", "home", "vault.*"),
            *("*pairing", "*pairing.json", "mcp-tokens", "platforms", "whatsapp", "browser-profile*", "desktop.json"),
            *("channel_directory.json", "webhook_subscriptions.json"),
        ),
        own=(
            *("hermes-agent", ".hermes-runtime", ".worktrees", "node", "bin", "installs", "runtimes", "locks"),
            *("sandboxes", "checkpoints", "browser_screenshots", "active_profile", "gateway_state.json"),
            *("processes.json", ".update_check", ".no-bundled-skills", ".skills_prompt_snapshot.json"),
        ),
        siblings=Siblings("profiles/{}", "/profiles/{}"),
        nests=True,
    ),
    Agent(
        "openclaw",
        READ,
        ".openclaw",
        (
            Preset("skills", Kind.SKILLS, ignores_links=True),
            _skills("~/.clawdbot/skills", label="clawdbot-skills", known=CLAIMED),
            _skills("~/.moltbot/skills", label="moltbot-skills", known=CLAIMED),
        ),
        reads=(Reads(LIBRARY, needs_usual_home=True),),
        variables=(Variable("OPENCLAW_STATE_DIR"),),
        private=(
            *("openclaw.json*", "exec-approvals.json", "agent", "agents", "state", "identity", "devices"),
            *("browser", "telegram"),
        ),
        own=("memory", "media", "sandboxes", "completions", "delivery-queue", "subagents", "update-check.json"),
        siblings=Siblings("~/.openclaw-{}", "-{}"),
        nests=True,
    ),
    Agent(
        "openclaw/workspace",
        READ,
        "workspace",
        (
            *(_skills(), _skills(".agents/skills")),
            *_memory("AGENTS.md", "SOUL.md", "USER.md", "IDENTITY.md", "MEMORY.md", "TOOLS.md", "HEARTBEAT.md"),
            *_memory("BOOT.md"),
            Preset("memory", Kind.MEMORY, (".dreams",)),
        ),
        variables=(Variable("OPENCLAW_WORKSPACE_DIR"),),
        own=(".openclaw", ".clawhub", "BOOTSTRAP.md"),
        inside="openclaw",
        siblings=Siblings("../workspace-{}", "-{}"),
    ),
    Agent(
        "codebuddy",
        READ,
        ".codebuddy",
        (
            _skills(),
            *_memory("CODEBUDDY.md", "rules", imports=True),
            *_memory("memories", known=CLAIMED),
            *_files("agents"),
            *_files("commands", known=CLAIMED),
        ),
        project=(_skills(".codebuddy/skills"), *_memory("CODEBUDDY.local.md", imports=True)),
        variables=(Variable("CODEBUDDY_CONFIG_DIR", known=CLAIMED),),
        private=("projects", "file-history", "shell-snapshots"),
        own=("plugins", "todos", "tasks"),
        instructions="CODEBUDDY.md",
    ),
    Agent(
        "workbuddy",
        CLAIMED,
        ".workbuddy",
        (_skills(), _skills("skills-marketplace/skills"), *_memory("MEMORY.md", "USER.md")),
        project=_memory(".workbuddy/memory"),
        variables=(Variable("WORKBUDDY_CONFIG_DIR"),),
        private=("projects",),
        own=("plugins",),
    ),
)


def _built_on(name: str, agent: Agent) -> Agent:
    """It keeps its credentials, settings and transcripts under the names that the other does."""
    other = next(each for each in _STUDIED if each.name == name)
    return agent._replace(private=other.private, shelf=other.shelf)


_FROM_INSTALLERS = (
    _claimed("adal", ".adal"),
    _claimed("aider-desk", ".aider-desk"),
    _claimed(
        "amp",
        ".config/amp",
        "AGENTS.md",
        project=".agents",
        reads="agents/config-skills claude/skills",
        assumed=True,
        variable=_xdg("amp"),
        has_skills=False,
    ),
    _claimed(
        "antigravity",
        ".gemini/antigravity",
        Preset("skills", Kind.SKILLS, ignores_links=True),
        _skills("~/.gemini/config/skills", label="config-skills"),
        project=".agents",
        reads="gemini/skills gemini/GEMINI.md",
        has_skills=False,
    ),
    _claimed(
        "antigravity-cli",
        ".gemini/antigravity-cli",
        project=".agents",
        reads="antigravity/config-skills gemini/GEMINI.md",
    ),
    _claimed("astrbot", ".astrbot/data", project="data"),
    _claimed("augment", ".augment"),
    _claimed("autoclaw", "", reads="openclaw-autoclaw/skills"),
    _claimed("autohand-code", ".autohand", variable=Variable("AUTOHAND_HOME")),
    _claimed("bob", ".bob"),
    _claimed(
        "cline",
        ".cline",
        Preset("~/Documents/Cline/Rules", Kind.MEMORY, label="rules"),
        project=".agents .cline",
        reads="agents/skills agents/AGENTS.md",
    ),
    _claimed("codearts-agent", ".codeartsdoer"),
    _claimed("codemaker", ".codemaker"),
    _claimed("codestudio", ".codestudio"),
    _claimed("comate", ".comate"),
    _claimed("command-code", ".commandcode", "AGENTS.md"),
    _claimed("continue", ".continue"),
    _claimed("cortex", ".snowflake/cortex", project=".cortex"),
    _claimed("crush", ".config/crush", project=".crush"),
    _claimed("deepagents", ".deepagents/agent", "AGENTS.md", project=".agents .deepagents", assumed=True),
    _claimed("devin", ".config/devin", "AGENTS.md", project=".devin", variable=_xdg("devin"), on_windows="devin"),
    _claimed("dexto", "", project=".agents", reads=LIBRARY),
    _claimed("droid", ".factory", "AGENTS.md", project=".agents .factory", assumed=True),
    _built_on("openclaw", _claimed("easyclaw", ".easyclaw", project="")),
    _claimed("eve", "", project="agent"),
    _claimed(
        "firebender",
        ".firebender",
        "AGENTS.md",
        project=".agents .firebender",
        reads="agents/skills claude/skills codex/skills cursor/skills goose/home-skills",
    ),
    _claimed(
        "forgecode",
        ".forge",
        _skills("~/forge/skills", label="home-skills"),
        Preset("~/forge/AGENTS.md", Kind.MEMORY, label="AGENTS.md"),
    ),
    _claimed("fx", "", project=".agents", reads=LIBRARY),
    _claimed(
        "goose",
        ".config/goose",
        ".goosehints",
        _skills("~/.goose/skills", label="home-skills"),
        project=".goose",
        reads=LIBRARY,
        variable=_xdg("goose"),
        on_windows="Block/goose/config",
    ),
    _claimed("grok", ".grok", "AGENTS.md", "rules", reads=LIBRARY, variable=Variable("GROK_HOME")),
    _claimed("iflow-cli", ".iflow", "IFLOW.md"),
    _claimed("inference-sh", ".inferencesh"),
    _claimed("jazz", ".jazz"),
    _claimed("junie", ".junie", "AGENTS.md"),
    _claimed(
        "kilo",
        ".kilo",
        "rules",
        Preset("~/.config/kilo/AGENTS.md", Kind.MEMORY, label="AGENTS.md"),
        _skills("~/.kilocode/skills", label="kilocode-skills"),
        project=".agents .kilocode",
        assumed=True,
    ),
    _claimed("kimchi", ".config/kimchi/harness", project=".kimchi"),
    _claimed(
        "kimi-code-cli",
        ".kimi-code",
        "AGENTS.md",
        project=".agents",
        reads="agents/skills agents/config-skills claude/skills codex/skills",
        variable=Variable("KIMI_CODE_HOME"),
    ),
    _claimed("kiro-cli", ".kiro", "steering"),
    _claimed("kode", ".kode"),
    _claimed("letta", ".letta")._replace(project=(_skills(".skills"),)),
    _claimed("lingma", ".lingma"),
    _claimed("loaf", "", project=".agents", reads=LIBRARY),
    _claimed("mcpjam", ".mcpjam"),
    _claimed("minimax-code", ".minimax"),
    _claimed("mistral-vibe", ".vibe", "AGENTS.md", reads=LIBRARY, variable=Variable("VIBE_HOME")),
    _claimed("moxby", ".moxby"),
    _claimed("mux", ".mux"),
    _claimed("neovate", ".neovate"),
    _claimed("omp", ".omp/agent", "AGENTS.md", project=".omp"),
    _claimed("ona", ".ona"),
    _claimed("openhands", ".openhands"),
    _claimed("pi", ".pi/agent", "AGENTS.md", project=".agents .pi", reads=LIBRARY),
    _claimed("pochi", ".pochi", "README.pochi.md"),
    _claimed("posit-assistant", ".posit/assistant"),
    _claimed("promptscript", "", project=".agents"),
    _claimed("purecode", ".purecode", project=".agents"),
    _built_on("openclaw", _claimed("qclaw", ".qclaw", project="")),
    _claimed("qoder", ".qoder", "AGENTS.md", "rules"),
    _claimed("qoder-cn", ".qoder-cn", project=".qoder"),
    _claimed("qwen-code", ".qwen", "QWEN.md"),
    _claimed("reasonix", ".reasonix", "REASONIX.md"),
    _claimed("replit", "", project=".agents", reads="agents/config-skills", assumed=True),
    _claimed("roo", ".roo", "rules", reads=LIBRARY),
    _claimed("rovodev", ".rovodev", "AGENTS.md"),
    _claimed("sarvam-code", "", project=".agents", reads=LIBRARY),
    _claimed("tabnine-cli", ".tabnine/agent"),
    _claimed("terramind", ".terramind"),
    _claimed("tinycloud", ".tinycloud"),
    _claimed("trae", ".trae"),
    _claimed("trae-cn", ".trae-cn", project=".trae"),
    _claimed("verdent", ".verdent", "VERDENT.md"),
    _claimed("warp", "", project=".agents", reads="agents/skills agents/AGENTS.md"),
    _claimed(
        "windsurf",
        ".codeium/windsurf",
        Preset("memories/global_rules.md", Kind.MEMORY, limits=(SizeLimit("", "reads only {}", 6000),)),
        project=".windsurf",
    ),
    _claimed("witsy", "", project=".agents", reads=LIBRARY),
    _built_on("claude", _claimed("xcode-claude", f"{_XCODE}/ClaudeAgentConfig", project=".claude")),
    _built_on("codex", _claimed("xcode-codex", f"{_XCODE}/codex", project=".codex")),
    _claimed("zcode", ".zcode"),
    _claimed("zed", ".config/zed", "AGENTS.md", project=".agents", reads=LIBRARY, on_windows="Zed", has_skills=False),
    _claimed("zencoder", ".zencoder"),
    _claimed("zenflow", "", project=".zencoder", reads="zencoder/skills"),
)

AGENTS = (*_STUDIED, *_FROM_INSTALLERS)
