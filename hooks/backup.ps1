# The end-of-task gate: runs `syncd backup`, whose last line starts BACKUP-OK, BACKUP-PARTIAL or BACKUP-FAIL.
#
#   backup.ps1 [-MemoryDir DIR] [-BackupRoot DIR] [-Message TEXT] [any other option of `syncd backup`]
#
# syncd itself reads SA_MEMORY_DIR and SA_BACKUP_ROOT.
[CmdletBinding(PositionalBinding = $false)]
param(
    [string]$MemoryDir,
    [string]$BackupRoot,
    [Alias('m')][string]$Message,
    [Parameter(ValueFromRemainingArguments = $true)][string[]]$Rest = @()
)

# A caller's "Stop" would turn PARTIAL into an exception before the verdict is printed.
$ErrorActionPreference = 'Continue'
$PSNativeCommandUseErrorActionPreference = $false

# An agent's PATH often lacks the folder into which pipx installs.
$syncd = 'syncd', (Join-Path $HOME '.local/bin/syncd') |
    ForEach-Object { Get-Command $_ -CommandType Application -ErrorAction SilentlyContinue } |
    Select-Object -First 1
if (-not $syncd) {
    'BACKUP-FAIL syncd is not installed; run: pipx install <path or git URL of the syncd checkout>'
    exit 1
}

$arguments = @('backup')
if ($MemoryDir) { $arguments += '--memory-dir', $MemoryDir }
if ($BackupRoot) { $arguments += '--backup-root', $BackupRoot }
if ($Message) { $arguments += '--message', $Message }
$arguments += $Rest

# Before 7.3, PowerShell hands quotes and a final backslash to a program unescaped.
if (-not $PSNativeCommandArgumentPassing -or $PSNativeCommandArgumentPassing -eq 'Legacy') {
    $arguments = $arguments | ForEach-Object {
        $escaped = $_ -replace '(\\*)"', '$1$1""' -replace '(\\+)$', '$1$1'
        if ($_ -match '[\s"]') { '"' + $escaped + '"' } else { $_ }
    }
}

$code = 1
$output = @()
$encoding = [Console]::OutputEncoding
try {
    [Console]::OutputEncoding = New-Object Text.UTF8Encoding $false
    $output = @(& $syncd.Source @arguments)
    $code = $LASTEXITCODE
} catch {
    Write-Warning $_
} finally {
    [Console]::OutputEncoding = $encoding
}
$output

# A broken installation exits with no verdict, and the agent must still be given one.
if ($code -ne 0 -and -not ($output -cmatch '^BACKUP-|"verdict"')) {
    "BACKUP-FAIL syncd stopped with exit code $code and gave no verdict; run: syncd doctor"
    exit 1
}
exit $code
