with open("function/note.txt") as file:
    NOTE = file.read()
