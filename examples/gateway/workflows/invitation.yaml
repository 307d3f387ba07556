id: note-invitation
name: Note an invitation
description: Finds an invitation in the mail, writes a note about it, and copies the note to a remote.
input_schema:
  type: object
  properties:
    subject: { type: string }
    destination: { type: string, description: "REMOTE:PATH" }
  required: [subject, destination]
steps:
  - id: find
    tool: list_messages
    arguments: { subject: "{{ inputs.subject }}", limit: 1 }
    retries: 2
  - id: read
    tool: get_message
    arguments: { uid: "{{ steps.find.json.messages.0.uid }}" }
  - id: note
    tool: write_file
    arguments:
      path: notes/invitation.md
      content: |
        # {{ steps.read.json.invitation.events.0.summary }}
        Starts at {{ steps.read.json.invitation.events.0.start.utc }}.
  - id: copy
    tool: run_job
    arguments: { source: notes, destination: "{{ inputs.destination }}", wait: 120 }
output: { copy: "{{ steps.copy.json.state }}" }
