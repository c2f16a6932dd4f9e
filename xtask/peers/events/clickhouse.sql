-- Text is in lower case. What an event lacks is the type's default, as Nullable would be slower.
CREATE TABLE events (
    time DateTime64(6, 'UTC') CODEC(Delta, LZ4),
    host LowCardinality(String),
    account LowCardinality(String),
    action LowCardinality(String),
    src_ip IPv4,
    dest_ip IPv4,
    dest_port UInt16,
    orig_bytes UInt32,
    domain String,
    command_line String,
    -- Every value of the record, each between two unit separators.
    all_values String CODEC(ZSTD(1)),
    INDEX by_value all_values TYPE text(tokenizer = splitByString(['\x1f'])),
    INDEX by_trigram command_line TYPE text(tokenizer = ngrams(3)),
    PROJECTION by_dest_ip (SELECT dest_ip, time, host, account, action ORDER BY dest_ip)
) ENGINE = MergeTree PARTITION BY toDate(time) ORDER BY time;

CREATE TABLE processes (
    host LowCardinality(String),
    guid String,
    parent_guid String,
    pid UInt32,
    time DateTime64(6, 'UTC'),
    account LowCardinality(String),
    command_line String,
    PROJECTION by_parent (SELECT * ORDER BY host, parent_guid)
) ENGINE = MergeTree ORDER BY (host, guid) SETTINGS index_granularity = 256;

CREATE TABLE input (
    time Int64, host String, account String, action String, src_ip String, dest_ip String,
    dest_port String, orig_bytes String, domain String, command_line String, pid String,
    guid String, parent_guid String, all_values String
) ENGINE = Null;

CREATE MATERIALIZED VIEW to_events TO events AS
SELECT fromUnixTimestamp64Micro(time, 'UTC') AS time, host, account, action,
    toIPv4OrDefault(src_ip) AS src_ip, toIPv4OrDefault(dest_ip) AS dest_ip,
    toUInt16OrZero(dest_port) AS dest_port, toUInt32OrZero(orig_bytes) AS orig_bytes,
    domain, command_line, all_values
FROM input;

CREATE MATERIALIZED VIEW to_processes TO processes AS
SELECT host, guid, parent_guid, toUInt32(pid) AS pid,
    fromUnixTimestamp64Micro(time, 'UTC') AS time, account, command_line
FROM input WHERE parent_guid != '';

-- For each file. At the default size a day goes in as one part, which leaves nothing to merge.
INSERT INTO input
SETTINGS max_insert_threads = 1, min_insert_block_size_rows = 1100000,
    min_insert_block_size_bytes = 2000000000
SELECT * FROM file('$file', TabSeparatedRaw);

OPTIMIZE TABLE processes FINAL;
