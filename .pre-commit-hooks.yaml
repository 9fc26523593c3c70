- id: morrow-review
  name: Morrow's guards, on what is staged
  entry: morrow review
  args: [--lessons, morrow-lessons.toml]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
- id: morrow-review-message
  name: Morrow's guards, on the commit's message
  entry: morrow review
  args: [--lessons, morrow-lessons.toml, --message]
  language: python
  stages: [commit-msg]
