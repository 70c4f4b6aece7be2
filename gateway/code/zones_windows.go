package code

import _ "time/tzdata" // Windows has no database of the time zones that programs name
