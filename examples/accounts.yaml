accounts:
  work:
    host: imap.example.com
    user: me@example.com
    password_command: [pass, show, mail/work]
