ROWS = [["tea", 3]]
