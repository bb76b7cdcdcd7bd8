-- The checkpoints that witnesses have cosigned. `witness` is the public key.
CREATE TABLE cosignatures (
    witness TEXT NOT NULL,
    size    INTEGER NOT NULL,
    time    INTEGER NOT NULL,
    note    TEXT NOT NULL,
    PRIMARY KEY (witness, size)
);
