display_information:
  name: agentnotify
  description: Approve or deny an agent's tool calls.
features:
  bot_user:
    display_name: agentnotify
oauth_config:
  scopes:
    bot:
      - chat:write
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
