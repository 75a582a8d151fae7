"""The MCP server: a front on `syncd.api` for agents. See docs/mcp.md."""
