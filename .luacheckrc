std = "lua54"
max_line_length = 100
include_files = { "**/*.lua", "**/*.rockspec", ".busted", ".luacheckrc" }
exclude_files = { "build", ".*/**" }
files["spec"] = { std = "+busted" }
