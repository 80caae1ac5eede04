<?php
// Answers with the length of the request's body.
echo strlen(file_get_contents("php://input"));
