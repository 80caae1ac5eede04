# A background process that says when it begins and when it is asked to stop.
trap 'echo "mailer $1 stops"; exit' TERM
echo "mailer $1 begins, with port '${PORT-}'"
sleep 600 &
wait
