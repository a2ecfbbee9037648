std = "lua54"
max_line_length = 100
include_files = { "**/*.lua", "**/*.rockspec", ".busted", ".luacheckrc" }
exclude_files = { "build", ".*/**" }
files["spec"] = { std = "+busted" }
-- An annotation cannot be continued on the next line.
files["lua/cuda/types"] = { max_comment_line_length = 150 }
