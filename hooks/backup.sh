#!/bin/sh
# The end-of-task gate: runs `syncd backup`, whose last line starts BACKUP-OK, BACKUP-PARTIAL or BACKUP-FAIL.
#
#   backup.sh [-MemoryDir DIR] [-BackupRoot DIR] [any other option of `syncd backup`]
#
# syncd itself reads SA_MEMORY_DIR and SA_BACKUP_ROOT. An agent's PATH often lacks the folder into which pipx installs.
syncd=$(command -v syncd) || syncd="${HOME:-}/.local/bin/syncd"
if [ ! -x "$syncd" ]; then
  echo "BACKUP-FAIL syncd is not installed; run: pipx install <path or git URL of the syncd checkout>"
  exit 1
fi

# A broken installation exits with no verdict, and the agent must still be given one.
output=$("$syncd" backup "$@")
code=$?
[ -z "$output" ] || printf '%s\n' "$output"
case "$code:$output" in
  0:* | *BACKUP-* | *'"verdict"'*) ;;
  *)
    echo "BACKUP-FAIL syncd stopped with exit code $code and gave no verdict; run: syncd doctor"
    code=1
    ;;
esac
exit "$code"
