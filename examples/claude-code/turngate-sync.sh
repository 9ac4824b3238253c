#!/bin/sh
# This hook keeps one folder of a Claude Code project in step with turngate.
# Its argument is the moment: start, tool or stop. The event arrives as JSON on standard input.
folder=${SYNC_FOLDER:-shared}
prefix=${SYNC_PREFIX:-shared}

event=$(cat)
cd "$CLAUDE_PROJECT_DIR" || exit 1
report=$(turngate doc sync "$folder" "$prefix" 2>&1)
code=$?

# news prints the lines of the report that the model should act on, with the conflicts first.
news() {
  printf '%s\n' "$report" | grep -E "^($1) |: this undoes " | sort |
    awk 'NR <= 40; END { if (NR > 40) print "and " NR - 40 " more, so read any file again before you write it" }'
}

tell() {
  echo "turngate syncs $folder/, which other agents share. Read these files again before you write them."
  echo "Ask the user before you sync with --confirm, or share a file that was ignored."
  printf '%s\n' "$1"
}

refusal='turngate: .* was not synced,'
changes=$(news "conflict|merged|pulled|removed|outdated|$refusal")
untold=$folder/.turngate/untold # This has what was pulled after the model had stopped.
case $1 in
start) # What is printed here becomes context for the model.
  if [ -f "$untold" ]; then changes=$(cat "$untold" && rm "$untold" && echo "$changes"); fi
  if [ -n "$changes" ]; then tell "$changes" && exit 0; fi
  ;;
tool) # Exit code 2 shows standard error to the model. The tool has already run.
  if [ -n "$changes" ]; then tell "$changes" >&2 && exit 2; fi
  ;;
stop) # Exit code 2 makes the model go on. It is asked only once, so that it cannot be kept from ever stopping.
  if [ -n "$changes" ]; then news 'merged|pulled|removed' >>"$untold"; fi
  unsent=$(news "conflict|failed|$refusal")
  if [ -n "$unsent" ] && ! printf '%s' "$event" | grep -Eq '"stop_hook_active" *: *true'; then
    tell "$unsent" >&2 && exit 2
  fi
  ;;
esac

# Any other trouble is shown to the user, and blocks nothing.
if [ "$code" -ne 0 ]; then printf '%s\n' "$report" >&2 && exit 1; fi
