case $Http_Path in
  /orphan) (sleep 0.1 >/dev/null 2>&1 &) ;;
  /hang) sleep 601 & sleep 602 ;;
  /processes) ps -o stat,args ;;
  /reach) timeout 2 wget -q -O - "$(cat)" || echo unreachable ;;
  *) tr a-z A-Z ;;
esac
