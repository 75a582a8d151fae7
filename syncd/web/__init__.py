"""The local page. It calls `syncd.api` and renders the results."""
