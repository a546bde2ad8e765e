"""Reading a checklist in the forms that people have: Markdown or plain lines, tables of test cases, and Gherkin."""
