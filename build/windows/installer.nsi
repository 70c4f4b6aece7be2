; The per-user installer. build/dist.mk defines what is not defined here.
Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
AllowSkipFiles off

!include MUI2.nsh
!include LogicLib.nsh
!include WinVer.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\ToolFunnel"
!define WEBVIEW2_KEY "Microsoft\EdgeUpdate\Clients\{F3017226-FE2A-4295-8BDF-00C3A9A7E4C5}"
!define APP_WAS_RUNNING 3 ; an exit code of `toolfunnel installer finish`

Name ToolFunnel
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\ToolFunnel"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
BrandingText "ToolFunnel ${VERSION}"
VIProductVersion "${NUMERIC_VERSION}.0"
VIAddVersionKey ProductName ToolFunnel
VIAddVersionKey FileDescription "ToolFunnel installer"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""
!finalize 'sh sign.sh "%1"' = 0
!uninstfinalize 'sh sign.sh "%1"' = 0

!define MUI_ICON "..\appicon.ico"
!define MUI_UNICON "..\appicon.ico"
!define MUI_FINISHPAGE_RUN "$INSTDIR\toolfunnel-desktop.exe"
!define MUI_FINISHPAGE_RUN_TEXT "Launch ToolFunnel now"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Your AI clients will be disconnected, and get back the servers that were moved out of them. Your tools, hooks and settings stay."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Function .onInit
  ${IfNot} ${AtLeastWin10}
    MessageBox MB_ICONSTOP "ToolFunnel needs Windows 10 or later." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

; A running executable cannot be replaced, but it can be renamed. Clients keep
; the old one until they restart, and the next run of either installer deletes it.
!macro Replace NAME
  Delete "$INSTDIR\${NAME}.*.old"
  File "/oname=${NAME}.new" "${STAGE}\windows-amd64\${NAME}"
  StrCpy $0 1
  ${DoWhile} ${FileExists} "$INSTDIR\${NAME}.$0.old"
    IntOp $0 $0 + 1
  ${Loop}
  Rename "$INSTDIR\${NAME}" "$INSTDIR\${NAME}.$0.old"
  ClearErrors
  Rename "$INSTDIR\${NAME}.new" "$INSTDIR\${NAME}"
  ${If} ${Errors}
    Rename "$INSTDIR\${NAME}.$0.old" "$INSTDIR\${NAME}"
    Delete "$INSTDIR\${NAME}.new"
    Abort "${NAME} cannot be replaced. Quit your AI clients, and try again."
  ${EndIf}
!macroend

Function InstallWebView2
  ReadRegStr $0 HKLM "Software\WOW6432Node\${WEBVIEW2_KEY}" pv
  ${If} $0 == ""
  ${OrIf} $0 == "0.0.0.0"
    ReadRegStr $0 HKCU "Software\${WEBVIEW2_KEY}" pv
  ${EndIf}
  ${If} $0 == ""
  ${OrIf} $0 == "0.0.0.0"
    DetailPrint "Downloading Microsoft's WebView2, which draws the window"
    InitPluginsDir
    File "/oname=$PLUGINSDIR\webview2.exe" "${WEBVIEW2_SETUP}"
    StrCpy $0 "not started"
    ExecWait '"$PLUGINSDIR\webview2.exe" /silent /install' $0
    ${If} $0 != 0
      MessageBox MB_ICONEXCLAMATION "WebView2 could not be installed ($0). The gateway works without it, and the app will offer it again." /SD IDOK
    ${EndIf}
  ${EndIf}
FunctionEnd

Section
  SetOutPath "$INSTDIR"
  !insertmacro Replace toolfunnel.exe
  !insertmacro Replace toolfunnel-desktop.exe
  File "${STAGE}\THIRD-PARTY-NOTICES.txt"
  WriteUninstaller "$INSTDIR\uninstall-toolfunnel.exe"
  CreateShortcut "$SMPROGRAMS\ToolFunnel.lnk" "$INSTDIR\toolfunnel-desktop.exe"

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName ToolFunnel
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\toolfunnel-desktop.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall-toolfunnel.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall-toolfunnel.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1

  Call InstallWebView2

  ; PATH is edited there because NSIS would cut a long one short. nsExec shows no console.
  nsExec::ExecToStack '"$INSTDIR\toolfunnel.exe" installer finish'
  Pop $0
  Pop $1
  ${If} $0 == ${APP_WAS_RUNNING}
    Exec '"$INSTDIR\toolfunnel-desktop.exe" --hidden'
  ${ElseIf} $0 != 0
    MessageBox MB_ICONEXCLAMATION "ToolFunnel is installed, but its last step failed ($0).$\n$\n$1" /SD IDOK
    SetErrorLevel 1
  ${EndIf}
  Delete "$INSTDIR\toolfunnel.exe.*.old"
  Delete "$INSTDIR\toolfunnel-desktop.exe.*.old"
SectionEnd

; The folder may be one that the user shares with other programs, so every file is named.
Section Uninstall
  SetOutPath "$TEMP"
  nsExec::ExecToStack '"$INSTDIR\toolfunnel.exe" installer disconnect'
  Pop $0
  Pop $1
  ${If} $0 != 0
    MessageBox MB_ICONEXCLAMATION|MB_YESNO "Not every client could be disconnected.$\n$\n$1$\nUninstall all the same?" /SD IDYES IDYES +2
    Abort "Nothing was uninstalled."
    SetErrorLevel 1
  ${EndIf}
  nsExec::ExecToLog '"$INSTDIR\toolfunnel.exe" installer undo'
  Pop $0

  Delete "$INSTDIR\toolfunnel.exe"
  Delete "$INSTDIR\toolfunnel.exe.*.old"
  Delete "$INSTDIR\toolfunnel-desktop.exe"
  Delete "$INSTDIR\toolfunnel-desktop.exe.*.old"
  Delete "$INSTDIR\THIRD-PARTY-NOTICES.txt"
  Delete "$INSTDIR\uninstall-toolfunnel.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\ToolFunnel.lnk"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
