import pilaster = require('pilaster');

export const rows: { id: number }[] = new pilaster.Context().table({ id: [1] }).toRows();
