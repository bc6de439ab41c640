# frozen_string_literal: true

# Caches products with Active Record and Rails's Redis store.

require 'active_record'
require 'active_support/all'
require 'redis'
require_relative 'trap'

ActiveRecord::Base.establish_connection(ENV.fetch('DATABASE_URL'))
Time.zone = 'Asia/Kolkata'

# A row of the test's table.
class Product < ActiveRecord::Base
  self.table_name = 'product'
  self.time_zone_aware_attributes = true
end

Record = Struct.new(*Product.column_names.map(&:to_sym))

def deflated(bytes, packed) = packed ? Zlib.deflate(bytes) : bytes

# Debian has no Rails 7, so its two formats are put together here.
def format70(value, packed) = (packed ? "\1" : "\0").b + deflated(Marshal.dump([value, 4e9]), packed)

def format71(value, packed)
  is_text = value.instance_of?(String)
  head = [0, 0x11, (is_text ? 2 : 1) + (packed ? 0x80 : 0), 4e9, packed ? 2 : -1].pack('CCCEl<')
  head + (packed ? 'v7' : '') + deflated(is_text ? value.b : Marshal.dump(value), packed)
end

def rows_of(id)
  row = Product.find(id).attributes
  { "row:#{id}:hash" => row.symbolize_keys,
    "row:#{id}:indifferent" => row.merge('seen' => row['seen'].to_datetime).with_indifferent_access,
    "row:#{id}:struct" => Record.new(*row.merge('seen' => row['seen'].to_time).values),
    "row:#{id}:model" => Product.find(id),
    "row:#{id}:used" => Product.find(id).tap(&:attributes),
    "rows:#{id}:array" => Product.where(id: id).to_a,
    "rows:#{id}:relation" => Product.where(id: id).load }
end

cache = ActiveSupport::Cache::RedisCacheStore.new(url: ENV.fetch('REDIS_URL'), namespace: 'shop', expires_in: 600)
Product.all.each do |product|
  id = product.id
  columns = { "name:#{id}:text" => product.name, "stock:#{id}:integer" => product.stock,
              "price:#{id}:decimal" => product.price }
  rows_of(id).merge(columns).each do |key, value|
    [false, true].each do |packed|
      cache.write("#{key}-own-#{packed}", value, compress: packed, version: 'v7')
      cache.write("#{key}-70-#{packed}", format70(value, packed), raw: true)
      cache.write("#{key}-71-#{packed}", format71(value, packed), raw: true)
    end
  end
  cache.write("stock:#{id}:raw", product.stock, raw: true)
  cache.write("name:#{id}:latin", product.name.encode('ISO-8859-1'))
end
cache.write('row:1:trap-code', Trap.new)
cache.write('row:1:trap-short', Marshal.dump(Product.find(1))[0, 100], raw: true)
