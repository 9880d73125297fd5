# Does what the header x-action says. A process that it starts writes its id to the log.
announce() { echo "started $1" >&2; }

case "${Http_X_Action:-}" in
  cat) cat ;;
  devices) cat /dev/stdin >/dev/stdout; echo noted >/dev/stderr; echo end >/dev/stdout ;;
  env) env ;;
  arguments) echo "$# $*" ;;
  fail) echo partial; echo 'no such table' >&2; false; echo unreachable ;;
  pipeline) false | cat; echo unreachable ;;
  signal) echo partial; kill -KILL $$ ;;
  hang) trap '' TERM; (sleep 600 & announce $!; wait) & announce $$; wait ;;
  stray) sleep 600 >/dev/null 2>&1 & announce $! ;;
  failed-parent) sleep 600 & announce $!; exit 3 ;;
  late-writer) (while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late) & echo early ;;
  flood) announce $$; exec yes ;;
  long-line) head -c 40000 /dev/zero | tr '\0' x >&2 ;;
  litter) ls -A "$TMPDIR"; : >"$TMPDIR/left"; echo "$TMPDIR" ;;
  wipe) rm -rf "$(dirname "$TMPDIR")" ;;
  gate) announce $$; until [ -e "$GATES/$Http_Query" ]; do sleep 0.02; done; cat ;;
  *) ;;
esac
