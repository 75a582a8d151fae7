# Copy to .github/workflows/skills.yml. Findings appear as annotations on the pull request.
name: Skills

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install syncd
        env:
          # Set this repository variable to the git URL of your syncd checkout: git+https://HOST/OWNER/syncd.git@TAG
          SYNCD_SOURCE: ${{ vars.SYNCD_SOURCE }}
        run: pipx install "${SYNCD_SOURCE:?set the SYNCD_SOURCE variable}"
      - name: Check skills
        run: syncd validate --format github
