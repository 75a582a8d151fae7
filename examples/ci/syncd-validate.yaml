# Copy to .syncd-validate.yaml at the top of the repository. Every key is optional.
strict: false
hosts: [claude, codex]
ignore:
  - name-folder
exclude:
  - templates/
allow_secrets:
  - "tests/fixtures/*.pem"
