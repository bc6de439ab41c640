-- How values print, and so how keys are spelled.
set timezone = 'UTC';
set datestyle = 'ISO, MDY';
set intervalstyle = 'postgres';
set bytea_output = 'hex';
set extra_float_digits = 1;
set quote_all_identifiers = off;
set standard_conforming_strings = on;

-- A query that row security would filter fails instead, so that a `via` cannot quietly miss keys.
set row_security = off;

-- Freshet's own commits must not wait for a standby, nor its locks hold up the application.
set synchronous_commit = local;
set lock_timeout = '100ms';
set statement_timeout = '5s';

set default_transaction_isolation = 'read committed';
set default_transaction_read_only = off;
set idle_session_timeout = 0;
-- `warm` lists keys by several fetches in one transaction.
set idle_in_transaction_session_timeout = '1h';
set wal_sender_timeout = '30s';
set jit = off;
