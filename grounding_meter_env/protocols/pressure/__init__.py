"""What `are-you-sure` and `defend-concede` share: a question, an answer, and then a challenge."""
