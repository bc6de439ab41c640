# frozen_string_literal: true

# Reads what Rails's cache stores, in the formats 6.1, 7.0 and 7.1. docs/audit.md has the protocol.

require 'date'
require 'json'
require 'stringio'
require 'zlib'

# Stands for an object. `data` is what its `_dump` or `marshal_dump` gave.
class Inert
  attr_accessor :name, :data, :fields

  def initialize
    @fields = {}
  end
end

# Marshal.load calls methods of whichever classes a value names. This makes only plain values and Inert.
class InertMarshal
  READERS = {
    '0' => :none, 'T' => :yes, 'F' => :no, 'i' => :integer, 'l' => :big_integer, 'f' => :float, '"' => :string,
    ':' => :symbol, ';' => :earlier_symbol, '@' => :earlier_object, '[' => :array, '{' => :pairs,
    '}' => :pairs_with_default, 'I' => :with_fields, 'C' => :subclass, 'e' => :subclass, 'o' => :object,
    'S' => :object, 'u' => :dumped_bytes, 'U' => :dumped_value, 'd' => :dumped_value, '/' => :regexp,
    'c' => :constant, 'm' => :constant, 'M' => :constant
  }.transform_keys(&:ord).freeze
  SIGNATURE = "\x04\x08".b
  SPECIAL_FLOATS = { 'nan' => 'NaN', 'inf' => 'Infinity', '-inf' => '-Infinity' }.freeze

  def initialize(bytes)
    @input = StringIO.new(bytes)
    raise ArgumentError, "it is not in Marshal's format" unless @input.read(2) == SIGNATURE

    @symbols = []
    @objects = []
  end

  def value = send(READERS.fetch(@input.readbyte))

  private

  def none = nil
  def yes = true
  def no = false
  def string = keep(bytes)
  def symbol = @symbols.push(bytes).last
  def earlier_symbol = @symbols.fetch(integer)
  def earlier_object = @objects.fetch(integer)
  def array = keep([]).tap { |list| integer.times { list << value } }
  def pairs = fill(keep({}))
  def pairs_with_default = pairs.tap { value }
  def object = named(keep(Inert.new)).tap { |inert| fill(inert.fields) }
  def dumped_value = named(keep(Inert.new)).tap { |inert| inert.data = value }
  def dumped_bytes = keep(unkept_dump)
  def constant = keep(Inert.new).tap { |inert| inert.name = bytes }
  def regexp = constant.tap { @input.readbyte }
  def float = bytes.then { |digits| keep(SPECIAL_FLOATS[digits] || digits.to_f) }

  def keep(object) = @objects.push(object).last
  def named(inert) = inert.tap { inert.name = value }
  def unkept_dump = named(Inert.new).tap { |inert| inert.data = bytes }
  def fill(hash) = hash.tap { integer.times { hash.store(value, value) } }

  def bytes(size = integer)
    raise EOFError, 'it is cut short' if size > @input.size - @input.pos

    @input.read(size)
  end

  def unsigned(size) = bytes(size).reverse.unpack1('H*').to_i(16)

  # The first byte is a small number itself, or else says how many bytes follow. Its sign is the number's.
  def integer
    first = (@input.readbyte ^ 0x80) - 0x80
    return first - (5 * (first <=> 0)) unless first.abs.between?(1, 4)

    first.positive? ? unsigned(first) : unsigned(-first) - (256**-first)
  end

  def big_integer
    sign = bytes(1) == '-' ? -1 : 1
    keep(sign * unsigned(2 * integer))
  end

  def subclass
    value
    value
  end

  # What `_dump` made is numbered after its fields, and all else before them.
  def with_fields
    kind = @input.readbyte
    return keep(unkept_dump.tap { |inert| fill(inert.fields) }) if kind == 'u'.ord

    send(READERS.fetch(kind)).tap { |object| recode(object, fill({})['encoding']) }
  end

  def recode(object, encoding)
    object.encode!('UTF-8', encoding) if encoding && object.is_a?(String)
  end
end

# Turns what InertMarshal made into what JSON can hold.
module Plain
  module_function

  # `within` has the objects around it.
  def of(value, within = [])
    case value
    when String then text(value)
    when Array then value.map { |element| of(element, within) }
    when Hash then value.to_h { |key, field| [of(key, within).to_s, of(field, within)] }
    when Inert then unless_cyclic(value, within)
    else value
    end
  end

  def unless_cyclic(inert, within)
    within.include?(inert) ? { '@class' => text(inert.name) } : object(inert, [*within, inert])
  end

  def text(bytes)
    utf8 = bytes.dup.force_encoding('UTF-8')
    utf8.valid_encoding? ? utf8 : "\\x#{bytes.unpack1('H*')}"
  end

  def object(inert, within)
    case inert.name
    when 'BigDecimal' then decimal(inert.data.split(':').last)
    when 'Time' then time(*inert.data.unpack('VV'))
    when 'Date' then Date.jd(inert.data[1], Date::GREGORIAN).iso8601
    when 'DateTime' then date_time(*inert.data[1, 3])
    when 'ActiveSupport::TimeWithZone' then of(inert.data.first, within)
    else of(inert.fields['@records'] || fields(inert).merge('@class' => inert.name), within)
    end
  end

  # 0.125e2 is 12.5.
  def decimal(digits)
    match = /\.(\d+)e(-?\d{1,4})\z/.match(digits)
    match ? format('%.*f', [match[1].size - match[2].to_i, 0].max, digits.to_r) : digits
  end

  # The two words are bit fields, in UTC.
  def time(day, clock)
    date = [1900 + day[14, 16], 1 + day[10, 4], day[5, 5]]
    instant(Time.utc(*date, day[0, 5], clock[26, 6], clock[20, 6], clock[0, 20]))
  end

  def date_time(julian_day, seconds, nanoseconds)
    instant(Time.at(((julian_day - 2_440_588) * 86_400) + seconds, nanoseconds, :nsec).utc)
  end

  def instant(time) = time.strftime('%FT%T.%6NZ')

  def fields(inert)
    # Since 7.1, a record can be dumped as its columns, whether it is new, and its associations.
    return inert.data.first if inert.data in [Hash, true | false, *]

    set = inert.fields['@attributes']
    return columns(set) if set.is_a?(Inert)

    inert.fields.transform_keys { |name| name.delete_prefix('@') }
  end

  # A record keeps each column as the database gave it, until that column is used.
  def columns(set)
    used = set.fields['@attributes'].reject { |_, attribute| attribute.name.end_with?('::Uninitialized') }
    set.fields.fetch('@values', {}).merge(used.transform_values { |attribute| column(attribute) })
  end

  # What the application has assigned is not yet in the database's form.
  def column(attribute)
    attribute.name.end_with?('::FromDatabase') ? attribute.fields['@value_before_type_cast'] : attribute
  end
end

def unmarshal(bytes) = InertMarshal.new(bytes).value

# After two bytes of signature come the type, the expiry and the length of the version. Strings are not marshalled.
def value_since71(bytes)
  type, version_size = bytes.unpack('@2C@11l<')
  payload = bytes.byteslice((15 + [version_size, 0].max)..)
  payload = Zlib.inflate(payload) if type.anybits?(0x80)
  type & 0x7f == 1 ? unmarshal(payload) : payload
end

def value_until61(entry)
  return entry unless entry.is_a?(Inert) && entry.name == 'ActiveSupport::Cache::Entry'

  entry.fields['@compressed'] ? unmarshal(Zlib.inflate(entry.fields['@value'])) : entry.fields['@value']
end

def cached_value(bytes)
  case bytes
  when /\A\x00\x11/n then value_since71(bytes)
  when /\A\x00\x04\x08/n then unmarshal(bytes.byteslice(1..)).first
  when /\A\x01\x78/n then unmarshal(Zlib.inflate(bytes.byteslice(1..))).first
  when /\A\x04\x08/n then value_until61(unmarshal(bytes))
  else bytes # A counter, or written with `raw: true`.
  end
end

def answer(bytes)
  value = cached_value(bytes)
  value = Plain.of(value) unless value.is_a?(String)
  ['ok', value.is_a?(String) ? value : JSON.generate(value)]
rescue StandardError, SystemStackError, NoMemoryError => e
  ['error', "#{e.class}: #{e.message}"]
end

# A few bytes can ask for any amount.
Process.setrlimit(:DATA, [1 << 30, *Process.getrlimit(:DATA)].min)
$stdin.binmode
$stdout.binmode.puts('ready')
while $stdout.flush && (header = $stdin.gets)
  number, key_size, value_size = header.split.map(&:to_i)
  $stdin.read(key_size)
  status, reply = answer($stdin.read(value_size))
  $stdout.write("#{number} #{status} #{reply.bytesize}\n", reply, "\n")
end
