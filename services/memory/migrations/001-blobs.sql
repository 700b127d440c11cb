create table blobs (
  hash bytea primary key,
  content bytea compression lz4 not null
);
