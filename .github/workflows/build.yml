# Tests every push on the three systems, and drafts a release for a tag such as v1.0.0.
#
# A release is signed if the repository has these secrets. A certificate is PKCS #12, in base64.
#   Windows: WINDOWS_SIGN_COMMAND (see build/windows/sign.sh), or WINDOWS_CERTIFICATE and WINDOWS_CERTIFICATE_PASSWORD.
#            The variable WINDOWS_TIMESTAMP_URL adds a timestamp.
#   macOS:   MACOS_CERTIFICATE (Developer ID Application) and MACOS_CERTIFICATE_PASSWORD.
#            To notarise, also APPLE_ID, APPLE_TEAM_ID and APPLE_PASSWORD (app-specific).
name: Build
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, command: make test }
          - { os: macos-15, command: make build && go test -race -timeout 20m ./... }
          # The tests that use the program from outside need a POSIX shell and ps.
          - os: windows-2025
            command: >-
              go vet ./... &&
              go test $(go list ./internal/... ./mcp/... ./gateway/... ./hooks ./tools ./app/clients/... | grep -v /internal/test/)
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: { go-version-file: go.mod }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - run: ${{ matrix.command }}

  # In an old system, since its glibc is the least that the packages will need.
  linux-and-windows-files:
    runs-on: ubuntu-24.04
    container: ubuntu:22.04
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - run: |
          apt-get update -qq && apt-get install -y -qq ca-certificates curl git make xz-utils
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - uses: actions/setup-go@v6
        with: { go-version-file: go.mod }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - name: Build, and sign a release if there is a command or a certificate for it
        env:
          WINDOWS_SIGN_COMMAND: ${{ github.ref_type == 'tag' && secrets.WINDOWS_SIGN_COMMAND || '' }}
          CERTIFICATE: ${{ github.ref_type == 'tag' && secrets.WINDOWS_CERTIFICATE || '' }}
          WINDOWS_CERTIFICATE_PASSWORD: ${{ github.ref_type == 'tag' && secrets.WINDOWS_CERTIFICATE_PASSWORD || '' }}
          WINDOWS_TIMESTAMP_URL: ${{ vars.WINDOWS_TIMESTAMP_URL }}
        run: |
          if [ -n "$CERTIFICATE" ]; then
            export WINDOWS_CERTIFICATE_FILE="$RUNNER_TEMP/certificate.p12"
            base64 --decode <<<"$CERTIFICATE" >"$WINDOWS_CERTIFICATE_FILE"
          fi
          make dist lint-dist
      - name: Install and remove the .deb
        run: |
          apt-get install -y ./build/dist/*.deb
          toolfunnel doctor --config-dir "$RUNNER_TEMP/home"
          apt-get purge -y toolfunnel
      - uses: actions/upload-artifact@v4
        with: { name: linux-and-windows, path: build/dist/toolfunnel-* }

  windows-install:
    needs: linux-and-windows-files
    runs-on: windows-2025
    steps:
      - uses: actions/download-artifact@v5
        with: { name: linux-and-windows }
      - name: Install, reach an upstream, and uninstall
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $folder = "$env:LOCALAPPDATA\Programs\ToolFunnel"
          Start-Process (Get-Item *-setup.exe).FullName /S -Wait
          & "$folder\toolfunnel.exe" upstreams add demo '--' "$folder\toolfunnel.exe" demo-upstream
          & "$folder\toolfunnel.exe" upstreams test demo
          Start-Process "$folder\uninstall-toolfunnel.exe" /S -Wait
          if (Test-Path $folder) { throw "The uninstaller left $folder" }

  macos-files:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - uses: actions/setup-go@v6
        with: { go-version-file: go.mod }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - name: Build, and sign and notarise a release if there is a certificate
        env:
          CERTIFICATE: ${{ github.ref_type == 'tag' && secrets.MACOS_CERTIFICATE || '' }}
          CERTIFICATE_PASSWORD: ${{ github.ref_type == 'tag' && secrets.MACOS_CERTIFICATE_PASSWORD || '' }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_TEAM_ID: ${{ secrets.APPLE_TEAM_ID }}
          APPLE_PASSWORD: ${{ github.ref_type == 'tag' && secrets.APPLE_PASSWORD || '' }}
        run: |
          if [ -n "$CERTIFICATE" ]; then
            keychain="$RUNNER_TEMP/signing.keychain-db"
            password="$(uuidgen)"
            base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/certificate.p12"
            security create-keychain -p "$password" "$keychain"
            security set-keychain-settings -lut 7200 "$keychain"
            security unlock-keychain -p "$password" "$keychain"
            security import "$RUNNER_TEMP/certificate.p12" -P "$CERTIFICATE_PASSWORD" -k "$keychain" -T /usr/bin/codesign
            security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain" >/dev/null
            security list-keychains -d user -s "$keychain"
            export MACOS_IDENTITY="Developer ID Application"
          fi
          make dist-darwin
          build/bin/stage/dmg/ToolFunnel.app/Contents/MacOS/toolfunnel doctor --config-dir "$RUNNER_TEMP/home"
      - uses: actions/upload-artifact@v4
        with: { name: macos, path: build/dist/toolfunnel-* }

  release:
    if: github.ref_type == 'tag'
    needs: [test, windows-install, macos-files]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { merge-multiple: true }
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum toolfunnel-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes SHA256SUMS toolfunnel-*
