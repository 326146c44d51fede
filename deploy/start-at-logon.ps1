<#
.SYNOPSIS
Starts gazestate whenever the current user logs on. Undo it with: Unregister-ScheduledTask gazestate

.PARAMETER Config
A TOML file of options, which names the source.
#>
param([Parameter(Mandatory)] [string] $Config)

$ErrorActionPreference = 'Stop'
$program = (Get-Command gazestate -CommandType Application | Select-Object -First 1).Source
$file = (Resolve-Path -LiteralPath $Config).ProviderPath
$user = [Security.Principal.WindowsIdentity]::GetCurrent().Name

$action = New-ScheduledTaskAction -Execute $program -Argument "serve --config `"$file`"" `
    -WorkingDirectory (Split-Path $file)
$trigger = New-ScheduledTaskTrigger -AtLogOn -User $user
# By default a task has a low priority, ends after three days, and stops on battery power.
$settings = New-ScheduledTaskSettingsSet -Priority 4 -ExecutionTimeLimit ([TimeSpan]::Zero) `
    -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries

Register-ScheduledTask gazestate -Action $action -Trigger $trigger -Settings $settings -Force
Start-ScheduledTask gazestate
