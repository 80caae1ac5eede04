<?php
// Waits as many milliseconds as the query says, then gives its process id.
usleep((int) ($_SERVER['QUERY_STRING'] ?? 0) * 1000);
echo getmypid();
