- id: syncd-validate
  name: syncd validate
  description: Stops a commit that breaks a SKILL.md or holds a secret.
  entry: syncd validate
  language: python
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
