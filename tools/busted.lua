-- busted, under the interpreter that runs this file. The `busted` command may be Lua 5.1's.
require "busted.runner" { standalone = false }
