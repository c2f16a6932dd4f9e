-- Text is in lower case. Addresses are numbers, since INET is an extension to download, and wider.
CREATE MACRO ipv4(text) AS list_reduce(string_split(text, '.')::UINTEGER[], lambda a, b: a * 256 + b);

CREATE TABLE events (
    time TIMESTAMP,
    host VARCHAR,
    account VARCHAR,
    action VARCHAR,
    src_ip UINTEGER,
    dest_ip UINTEGER,
    dest_port USMALLINT,
    orig_bytes UINTEGER,
    domain VARCHAR,
    command_line VARCHAR,
    pid VARCHAR,
    guid VARCHAR,
    parent_guid VARCHAR,
    -- Every value of the record, each between two unit separators.
    all_values VARCHAR
);

-- For each file. The order lets zone maps skip by time.
INSERT INTO events
SELECT * REPLACE (make_timestamp(time::BIGINT) AS time, ipv4(src_ip) AS src_ip, ipv4(dest_ip) AS dest_ip)
FROM read_csv('$file', delim = '\t', quote = '', escape = '', header = false, all_varchar = true,
    names = [time, host, account, action, src_ip, dest_ip, dest_port, orig_bytes, domain,
        command_line, pid, guid, parent_guid, all_values])
ORDER BY 1;

CREATE TABLE processes AS
SELECT host, guid, parent_guid, pid::UINTEGER AS pid, time, account, command_line
FROM events WHERE parent_guid IS NOT NULL ORDER BY host, guid;

CREATE INDEX by_guid ON processes (guid);

CREATE INDEX by_parent ON processes (parent_guid);

CHECKPOINT;
