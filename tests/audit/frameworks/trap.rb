# frozen_string_literal: true

# Leaves a file if Marshal.load meets it.
class Trap
  def marshal_dump = 1
  def marshal_load(_) = File.write('sprung', '')
end
